"""The values that an entry guards, as a tree of sources with their checks.

Two things are asked of a check. Together, all of them must be *sufficient*: if they hold, Dynamo
accepts the call. One that is also *exact* is necessary: if it fails, Dynamo rejects the call.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from guardgen.spec import arrays, checks
from guardgen.spec.checks import Check
from guardgen.spec.expression import VALUE, Expression
from guardgen.spec.model import Guard

_DEEPEST = 40  # nested checks, well within what a spec file may have
_LISTS: dict[type[Check], str] = {
    checks.Contains: "items",
    checks.Lacks: "items",
    checks.NoAttr: "names",
    arrays.Torch: "fields",
}

parse: Callable[[str], Expression] = functools.lru_cache(4096)(Expression.parse)


@dataclass(eq=False)
class Place:
    """One value. Its source is its parent's with a `suffix`, or else stands by itself."""

    source: str
    example: Any
    suffix: str | None = None
    is_exact: bool = True  # Dynamo too must be able to read it, and reads the same
    is_typed: bool = False  # Dynamo accepts no other type here than the example's
    is_argument: bool = False  # it is a local, or an item of one, to any depth
    checks: dict[Check, bool] = field(default_factory=dict)  # with whether each is exact
    implied: list[Check] = field(default_factory=list)  # necessary, and covered by the checks
    children: dict[str, Place] = field(default_factory=dict)

    def require(self, check: Check, exact: bool = True) -> None:
        self.checks[check] = self.checks.get(check, False) or exact

    def step(self, suffix: str, example: Any, exact: bool = True) -> Place:
        """The value that an attribute, a subscript or a call reaches from here."""
        child = self._child(self.source + suffix, example, exact)
        child.suffix = None if suffix.startswith("(") else suffix  # a key cannot start with a call
        child.is_argument = self.is_argument and suffix.startswith("[")
        return child

    def through(self, template: str, example: Any, exact: bool = True) -> Place:
        """The value of an expression that has this one in place of its `$`."""
        return self._child(template.replace("$", self.source, 1), example, exact)

    def _child(self, source: str, example: Any, exact: bool) -> Place:
        child = self.children.setdefault(source, Place(source, example, is_exact=False))
        child.is_exact |= exact and self.is_exact
        return child

    def walk(self) -> Iterator[Place]:
        yield self
        for child in self.children.values():
            yield from child.walk()


Choice = Callable[[Place], "list[Check] | None"]
"""The checks to write for a place. None to leave it out, unless something below it is written."""


def guards_of(place: Place, choose: Choice) -> list[Guard]:
    """The chosen checks of a place and of all below it, depth first."""
    own, after = _nested(place, choose, 0)
    return [Guard(parse(place.source), own), *after] if own else after


def _nested(
    place: Place, choose: Choice, depth: int
) -> tuple[tuple[Check, ...] | None, list[Guard]]:
    """What can be nested under the place's source, and the guards that must follow it."""
    chosen = choose(place)
    own, after = _merged(chosen or []), []
    for child in place.children.values():
        below, later = _nested(child, choose, (depth + 1) % _DEEPEST)
        if below is not None and child.suffix and not later and depth + 1 < _DEEPEST:
            own.append(access(child.suffix, below))
        elif below is not None:
            after.append(Guard(parse(child.source), below))
        after += later
    return (tuple(own) if own or (chosen is not None and not after) else None), after


def access(suffix: str, below: tuple[Check, ...]) -> checks.Access:
    match below:
        case [checks.Access() as only]:
            return checks.Access(parse(VALUE + suffix + only.suffix), only.checks)
    return checks.Access(parse(VALUE + suffix), below)


def _merged(chosen: list[Check]) -> list[Check]:
    """The checks, with one of each kind that takes a list."""
    merged: dict[object, Check] = {}
    for check in chosen:
        key = type(check) if type(check) in _LISTS else check
        if key in merged:
            name = _LISTS[type(check)]
            both = dict.fromkeys(getattr(merged[key], name) + getattr(check, name))
            check = replace(check, **{name: tuple(both)})  # type: ignore[arg-type]
        merged[key] = check
    return list(merged.values())
