"""What is guarded of each kind of value. Importing this registers the rules."""

from guardgen.jit.rules import code, containers, namespaces, numpy, objects, scalars, torch

__all__ = ["code", "containers", "namespaces", "numpy", "objects", "scalars", "torch"]
