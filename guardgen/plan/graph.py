"""The decision graph of one frame."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from guardgen.plan.terms import Term


class Axis(NamedTuple):
    """One dimension of an array. The rank is None where a `...` leaves it open."""

    library: str
    place: int
    rank: int | None


class Step(NamedTuple):
    """A test that must hold. One that raises does not."""

    test: Term
    source: str  # the text in the spec that it serves
    pure: bool = False  # it runs no user code, so it may move up, though not past its needs
    needs: tuple[Term, ...] = ()
    bodies: tuple[tuple[Step, ...], ...] = ()  # the options of an any_of, or the body of an each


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

    def entries(self) -> Iterator[int]:
        if isinstance(self.then, Hit):
            yield self.then.entry
        for branch in self.below:
            yield from branch.entries()


class Plan(NamedTuple):
    root: Branch
    symbols: dict[Term, str]  # what the spec calls the sizes that it binds
