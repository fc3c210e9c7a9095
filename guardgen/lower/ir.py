"""Statements over variables. A statement that fails, or raises, leaves the innermost block."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from guardgen.plan.terms import Kind, Op, Term

VARIABLE = Op("variable", Kind.OBJECT)  # the Variable
STORE = Op("store", Kind.OBJECT, raises=True)  # the Variable that keeps the argument's value
RECALL = Op("recall", Kind.OBJECT, raises=True)  # the slot that the argument fills, if unread
IS_UNREAD = Op("is_unread", Kind.BOOL)
NOT_FAILED = Op("not_failed", Kind.BOOL)
FAILED = Op("failed", Kind.OBJECT)
OFFSET = Op("offset", Kind.INT)  # how many entries further on


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter borrows its value. Any other variable owns the object that it holds.

    A slot serves a read that several paths share. It is unread, holds the value, or has failed.
    """

    name: str
    kind: Kind = Kind.OBJECT
    is_parameter: bool = False
    is_slot: bool = False

    @property
    def term(self) -> Term:
        return VARIABLE(data=self, kind=self.kind)

    @property
    def is_owner(self) -> bool:
        return self.kind in (Kind.OBJECT, Kind.NUMBER) and not self.is_parameter

    def __repr__(self) -> str:
        return self.name


@dataclass(eq=False)
class Label:
    """A place to jump to. With `releases`, it is one rung of the cleanup, and `next` follows."""

    name: str
    releases: Variable | None = None
    next: Label | None = None


class Statement:
    def terms(self) -> tuple[Term, ...]:
        return ()

    def bodies(self) -> tuple[list[Statement], ...]:
        return ()

    def reads(self) -> Iterator[Variable]:
        """The variables that this statement itself reads."""
        return (t.data for term in self.terms() for t in term.walk() if t.op is VARIABLE)


def walk(body: list[Statement]) -> Iterator[Statement]:
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in reversed(statement.bodies()):
            pending += reversed(inner)


def last_reads(body: list[Statement]) -> dict[Variable, int]:
    """For each variable, the place of the last statement that reads it, at any depth."""
    return {
        variable: place
        for place, statement in enumerate(body)
        for inner in walk([statement])
        for variable in inner.reads()
    }


def assigned(body: list[Statement]) -> list[Variable]:
    """The variables that the statements assign, at any depth, each once."""
    statements = list(walk(body))
    variables = [s.variable for s in statements if isinstance(s, Assign)]
    variables += [s.found for s in statements if isinstance(s, Switch)]
    return list(dict.fromkeys(variables))


@dataclass
class Comment(Statement):
    text: str
    is_title: bool = False


@dataclass
class Computation(Statement):
    """A statement that evaluates one term. The cleanup pass says where it goes if it fails."""

    term: Term
    on_failure: Label | None = field(default=None, kw_only=True)

    def terms(self) -> tuple[Term, ...]:
        return (self.term,)


class Test(Computation):
    """Fails unless the term is true."""


class Evaluate(Computation):
    """Evaluates the term only to see that it does not raise."""


@dataclass
class Assign(Computation):
    variable: Variable


class Hit(Computation):
    """Returns the entry with this number."""


@dataclass
class If(Computation):
    """`result` is a variable that the last statement of each side assigns."""

    then: list[Statement]
    otherwise: list[Statement] = field(default_factory=list)
    result: Variable | None = None

    def bodies(self) -> tuple[list[Statement], ...]:
        return (self.then, self.otherwise)


class When(If):
    """Tests that are only made if the term is true. They leave the block around, if they fail."""


@dataclass
class Block(Statement):
    name: str
    body: list[Statement]

    def bodies(self) -> tuple[list[Statement], ...]:
        return (self.body,)


@dataclass(frozen=True)
class Row:
    key: tuple[Any, ...]
    entry: int  # the first entry that the key can lead to
    title: str


@dataclass
class Arm:
    entries: list[int]
    body: list[Statement]  # ends in a hit

    @property
    def size(self) -> int:
        return len(self.entries)


@dataclass(eq=False)
class Switch(Statement):
    """Finds the subjects' row, and runs the arm that has its entry. Fails if there is no row."""

    subjects: tuple[Term, ...]
    rows: list[Row]
    found: Variable
    arms: list[Arm]
    name: str = ""  # of the table, which the back end gives
    on_failure: Label | None = None

    def terms(self) -> tuple[Term, ...]:
        return self.subjects

    def bodies(self) -> tuple[list[Statement], ...]:
        return tuple(arm.body for arm in self.arms)


def fill(slot: Variable, work: list[Statement], value: Term) -> list[Statement]:
    """Read a value into its slot if that has not been tried, and fail if the read has failed."""
    return [
        If(IS_UNREAD(slot.term), [Assign(FAILED(), slot), *work, Assign(value, slot)]),
        Test(NOT_FAILED(slot.term)),
    ]


# What the cleanup pass adds, in place of blocks.


@dataclass
class Release(Statement):
    variable: Variable


@dataclass
class Place(Statement):
    label: Label


@dataclass
class Leave(Statement):
    """Jumps if the call is over: an entry has been found, or an exception is on its way out."""

    label: Label


@dataclass
class Finish(Computation):
    """Records the entry and jumps to the cleanup."""

    label: Label


class Return(Statement):
    """Returns the recorded outcome."""


class Role(enum.Enum):
    """What a function checks. A routine's first parameter is the item."""

    FRAME = enum.auto()
    EACH = enum.auto()
    SUBTREE = enum.auto()
    PART = enum.auto()  # of a function that was too long for C


@dataclass(eq=False)
class Function:
    name: str
    role: Role
    source: str  # the frame's name, or the first source that the routine was made for
    parameters: list[Variable]
    body: list[Statement] = field(default_factory=list)
    slots: list[Variable] = field(default_factory=list)
    rungs: list[Label] = field(default_factory=list)
    reads: int = 0  # in the subtrees that it is or that it calls
    repeats_reads: bool = False
    is_envelope: bool = False

    def __repr__(self) -> str:
        return self.name
