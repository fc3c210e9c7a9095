"""YAML values as they were written, before any meaning is given to them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from guardgen.spec import limits


class Mark(Protocol):
    """Where YAML found something. Both count from 0."""

    line: int
    column: int


@dataclass(slots=True, eq=False)
class Value:
    mark: Mark


@dataclass(slots=True, eq=False)
class Scalar(Value):
    text: str
    style: str  # "" when unquoted, or else one of ' " | >
    is_python: bool = False  # tagged !py

    @property
    def is_plain(self) -> bool:
        return not self.style and not self.is_python


@dataclass(slots=True, eq=False)
class Filled(Scalar):
    """A scalar with values of `for` in it. An expression spells those as Python does."""

    as_python: Callable[[], str] = field(kw_only=True)


@dataclass(slots=True, eq=False)
class Sequence(Value):
    items: list[Value]


@dataclass(slots=True, eq=False)
class Mapping(Value):
    pairs: list[tuple[Value, Value]]


@dataclass(slots=True, eq=False)
class Flawed(Value):
    """A value that is refused wherever it is used. Under an `x-` key it does no harm."""

    message: str
    hint: str
    written: Value


def is_empty(value: Value) -> bool:
    """Whether nothing at all was written, as after a bare `key:`."""
    return isinstance(value, Scalar) and value.is_plain and not value.text


def walk(value: Value) -> Iterator[Value]:
    pending = [value]
    while pending:
        yield (value := pending.pop())
        match value:
            case Sequence(items=items):
                pending += items
            case Mapping(pairs=pairs):
                pending += (part for pair in pairs for part in pair)
            case Flawed(written=written):
                pending.append(written)


def words(value: Value) -> Iterator[str]:
    """Everything in a value that could be a name."""
    scalars = (part for part in walk(value) if isinstance(part, Scalar))
    return (word for scalar in scalars for word in re.findall(r"\w+", scalar.text))


def size_of(value: Value) -> int:
    """What a value counts for against the limit."""
    lengths = (len(part.text) if isinstance(part, Scalar) else 0 for part in walk(value))
    return sum(1 + length // limits.CHARACTERS_PER_VALUE for length in lengths)
