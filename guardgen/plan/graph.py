"""The decision graph of one frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from guardgen.plan import ops
from guardgen.plan.terms import Term, lasting

ITEM = lasting(ops.PARAMETER(data="<item>"))
"""The object that a routine checks: an item of an `each`, or the root of a subtree."""


class Axis(NamedTuple):
    """One dimension of an array. The rank is None where a `...` leaves it open."""

    library: str
    place: int
    rank: int | None


class Routine(NamedTuple):
    """What tells one routine from another. Its steps are the body of the step that calls it."""

    parameters: tuple[Term, ...]  # after the item
    tests: tuple[Term, ...]
    reads: int = 0  # in a subtree, those of the routines that it calls included
    is_envelope: bool = False  # so that a witness would not last


class Member(NamedTuple):
    """Something of a library's own, by its path from the library's module."""

    library: str
    path: str
    is_method: bool = False

    def __str__(self) -> str:
        return self.path.rpartition(".")[2]


class Step(NamedTuple):
    """A test that must hold. One that raises does not."""

    test: Term
    source: str  # the text in the spec that it serves
    pure: bool = False  # it runs no user code, so it may move up, though not past its needs
    needs: tuple[Term, ...] = ()
    bodies: tuple[tuple[Step, ...], ...] = ()  # the options of an any_of, or a routine's body


class Hit(NamedTuple):
    entry: int


class FirstOf(NamedTuple):
    """Branches to try in turn. Of exclusive ones, at most one gets past its first tests."""

    branches: tuple[Branch, ...]
    exclusive: bool = False


class Case(NamedTuple):
    keys: tuple[tuple[Any, ...], ...]  # each has one constant per subject
    branch: Branch


class Switch(NamedTuple):
    """Look the subjects up in a table to find the only branch that can hold."""

    subjects: tuple[Term, ...]
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class Branch:
    """Steps, and what follows if they all hold."""

    steps: tuple[Step, ...]
    then: Hit | FirstOf | Switch
    name: str | None = None

    @property
    def below(self) -> tuple[Branch, ...]:
        if isinstance(self.then, Switch):
            return tuple(case.branch for case in self.then.cases)
        return self.then.branches if isinstance(self.then, FirstOf) else ()

    def with_below(self, change: Callable[[Branch], Branch]) -> Branch:
        then = self.then
        if isinstance(then, FirstOf):
            then = then._replace(branches=tuple(map(change, then.branches)))
        elif isinstance(then, Switch):
            then = then._replace(cases=tuple(Case(c.keys, change(c.branch)) for c in then.cases))
        return replace(self, then=then)

    def walk(self) -> Iterator[Branch]:
        yield self
        for branch in self.below:
            yield from branch.walk()

    def entries(self) -> Iterator[int]:
        return (branch.then.entry for branch in self.walk() if isinstance(branch.then, Hit))


class Plan(NamedTuple):
    root: Branch
    symbols: dict[Term, str]  # what the spec calls the sizes that it binds
    repeated: frozenset[Term] = frozenset()  # the reads that two of its functions have in common
