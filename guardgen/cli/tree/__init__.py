"""A frame's merged tree, for people: `words` says the tests, `boxes` lays them out as a tree, and
`drawings` prints that."""
