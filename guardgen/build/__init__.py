"""Runs C compilers, and keeps the extensions that they make in a cache."""
