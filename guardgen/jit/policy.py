"""How much of a value is pinned."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Policy:
    """What holds for one value, and is inherited by what is reached through it."""

    scalars: bool = True  # by value, not only by type
    items: bool = True  # the scalars in containers too
    objects: bool = True  # by identity, as well as by state
    contents: bool = False  # the elements of arrays
    arrays: bool = False  # by identity, as well as by metadata
    lenient: bool = False  # hidden state is no error: the object is guarded by identity

    def but(self, **changes: bool) -> Policy:
        return replace(self, **changes)


ENVIRONMENT = Policy(arrays=True)
"""For globals, cells and classes. They are not passed to compiled code, so it has them built in."""

TRUSTING = ENVIRONMENT.but(lenient=True)
"""For what a library keeps, and for what code only might read."""


@dataclass(frozen=True)
class Options:
    """What deduction pins. The defaults are safe whatever is baked in, array contents aside.

    `constant`, `mutable` and `dynamic_length` list paths such as `n`, `self.calls`, `opts['k']`
    or `RATE`. They override the `specialize_*` options for what is at and below each path.
    """

    specialize_scalar: bool = True
    specialize_container: bool = True
    specialize_tensor: bool = False
    specialize_object: bool = True
    constant: Collection[str] = ()
    mutable: Collection[str] = ()
    dynamic_length: Collection[str] = ()
    follow: Collection[str] = ()
    """Installed packages whose code is followed like the user's own."""
    also: Callable[[Any], object] | None = None
    """Called with the `Builder` of each capture, to add guards of its own."""

    def __post_init__(self) -> None:
        for field in ("constant", "mutable", "dynamic_length", "follow"):
            given = getattr(self, field)
            paths = [given] if isinstance(given, str) else given
            object.__setattr__(self, field, frozenset(path.replace('"', "'") for path in paths))
        if both := sorted({*self.constant} & {*self.mutable, *self.dynamic_length}):
            raise ValueError(f"`{both[0]}` cannot be both constant and variable")

    @cached_property
    def marked(self) -> frozenset[str]:
        return frozenset([*self.constant, *self.mutable, *self.dynamic_length])

    @property
    def for_arguments(self) -> Policy:
        return Policy(
            scalars=self.specialize_scalar,
            items=self.specialize_container,
            objects=self.specialize_object,
            contents=self.specialize_tensor,
        )

    def policy_at(self, path: str, inherited: Policy) -> Policy:
        if path in self.constant:
            return inherited.but(scalars=True, items=True, contents=True, lenient=True)
        if path in self.mutable:
            return Policy(scalars=False, items=False, objects=False, lenient=inherited.lenient)
        return inherited

    def marks_below(self, path: str) -> bool:
        return any(mark.startswith((f"{path}.", f"{path}[")) for mark in self.marked)
