"""The folder that `guardgen build` writes: its files, and whether they are up to date."""
