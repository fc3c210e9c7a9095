"""A frame's merged tree, for people to read."""
