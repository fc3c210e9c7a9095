"""What is guarded of each kind of value. Importing this registers the rules."""

from guardgen.jit.rules import (
    code,
    containers,
    mindspore,
    namespaces,
    numpy,
    objects,
    paddle,
    scalars,
    torch,
)

__all__ = [
    "code",
    "containers",
    "mindspore",
    "namespaces",
    "numpy",
    "objects",
    "paddle",
    "scalars",
    "torch",
]
