"""Helpers that guards call at run time.

Generated modules stand alone, so the definitions that one needs are copied into it and their global
names are renamed. For that to work, a top-level name is unique in this folder, is never reused for
a local and has no leading underscore, and a module imports only its siblings, `Any`, and whole
modules of the standard library.
"""
