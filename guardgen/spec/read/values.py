"""YAML values as they were written, before any meaning is given to them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol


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


def words(value: Value) -> Iterator[str]:
    """Everything in a value that could be a name."""
    pending = [value]
    while pending:
        match pending.pop():
            case Scalar(text=text):
                yield from re.findall(r"\w+", text)
            case Sequence(items=items):
                pending += items
            case Mapping(pairs=pairs):
                pending += (part for pair in pairs for part in pair)
            case Flawed(written=written):
                pending.append(written)
