"""How much of a value is pinned."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple


class Policy(NamedTuple):
    """What holds for one value, and is inherited by what is reached through it."""

    scalars: bool = True  # by value, not only by type
    items: bool = True  # the scalars in containers too
    objects: bool = True  # by identity, as well as by state
    contents: bool = False  # the elements of arrays
    arrays: bool = False  # by identity, as well as by metadata
    baked: bool = False  # compiled code is not handed these arrays, so it has them built in
    whole: bool = False  # all of its state, whatever code is seen to read
    lenient: bool = False  # hidden state is no error: the object is guarded by identity
    foreign: bool = False  # a library keeps it for itself
    fresh: bool = False  # the watched run made it, and a cache now keeps it
    private: bool = False  # nothing else refers to this container; its items do not inherit that

    def but(self, **changes: bool) -> Policy:
        return _changed(self, *changes.items())


@functools.cache
def _changed(policy: Policy, *changes: tuple[str, bool]) -> Policy:
    return policy._replace(**dict(changes))


ENVIRONMENT = Policy(arrays=True, baked=True)
"""For globals, cells and classes, which are not passed to compiled code."""

TRUSTING = ENVIRONMENT.but(lenient=True)
"""For what code only might read."""

FOREIGN = TRUSTING.but(foreign=True)
"""For the globals, cells and classes of libraries."""


@dataclass(frozen=True)
class Options:
    """What deduction pins. The defaults are safe whatever is baked in, array contents aside.

    `constant`, `mutable`, `dynamic_length` and `opaque` list paths such as `n`, `self.calls` or
    `RATE`. They override the `specialize_*` options for what is at and below each path.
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
    opaque: Collection[str] = ()

    def __post_init__(self) -> None:
        for field in ("constant", "mutable", "dynamic_length", "opaque", "follow"):
            given = getattr(self, field)
            paths = [given] if isinstance(given, str) else given
            object.__setattr__(self, field, frozenset(path.replace('"', "'") for path in paths))
        if both := sorted({*self.constant} & {*self.mutable, *self.dynamic_length}):
            raise ValueError(f"`{both[0]}` cannot be both constant and variable")

    @cached_property
    def marked(self) -> frozenset[str]:
        return frozenset([*self.constant, *self.mutable, *self.dynamic_length, *self.opaque])

    @property
    def is_loose(self) -> bool:
        """Whether some number or string may be guarded by its type alone."""
        pins_all = self.specialize_scalar and self.specialize_container
        return not pins_all or bool(self.mutable or self.dynamic_length)

    @cached_property
    def for_arguments(self) -> Policy:
        return Policy(
            scalars=self.specialize_scalar,
            items=self.specialize_container,
            objects=self.specialize_object,
            contents=self.specialize_tensor,
            whole=True,
        )

    def policy_at(self, path: str, inherited: Policy) -> Policy:
        if path in self.constant:
            return inherited.but(scalars=True, items=True, contents=True, whole=True, lenient=True)
        if path in self.mutable:
            loose = dict.fromkeys(("scalars", "items", "objects", "contents", "arrays"), False)
            return inherited.but(**loose, baked=False)
        return inherited

    def marks_below(self, path: str) -> bool:
        return any(mark.startswith((f"{path}.", f"{path}[")) for mark in self.marked)

    @staticmethod
    def root_of(path: str) -> str:
        return re.split(r"[.\[(]", path)[0]
