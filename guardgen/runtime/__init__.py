"""Helpers that guards call at run time.

Generated modules stand alone, so these definitions are copied into one shared file. For that to
work, a top-level name is unique in this folder, a constant is annotated, nothing is decorated, and
a module imports only its siblings, `Any`, and whole modules of the standard library.
"""
