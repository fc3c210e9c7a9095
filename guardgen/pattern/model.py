"""A pattern, and the filling that makes a spec of it again."""

import ast
import dataclasses
import struct
from array import array
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from guardgen.spec.checks import Operand
from guardgen.spec.expression import Expression
from guardgen.spec.model import Frame, Spec

Part = tuple[Any, ...]
"""A class, and the arguments to call it with. An int among them stands for an earlier part."""


@dataclass(frozen=True)
class Pattern:
    """A flat list of parts, which is quick to compare, to hash and to send to another process."""

    parts: tuple[Part, ...]
    libraries: frozenset[str]
    has_rows: bool = False  # whether the extension is for a dispatcher, which takes one entry

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.parts)

    def spec(self) -> Spec:
        """The pattern as a spec with holes for constants, which only the C back end can take."""
        made: list[Any] = []
        for maker, *given in self.parts:
            made.append(_make(maker, [made[it] if type(it) is int else it for it in given]))
        spec: Spec = made[-1]
        return spec


def _make(maker: Any, arguments: list[Any]) -> Any:
    if maker in (tuple, list):
        return maker(arguments)
    if maker is Expression:
        return Expression.from_tree(*arguments)
    if issubclass(maker, ast.AST) and "ctx" in maker._fields:
        return maker(*arguments, ast.Load())
    if hasattr(maker, "__dataclass_fields__"):
        return maker(**dict(zip(fields_of(maker), arguments, strict=True)))
    return maker(*arguments)


@cache
def fields_of(kind: Any) -> tuple[str, ...]:
    """The fields of a dataclass that a part has arguments for."""
    return tuple(field.name for field in dataclasses.fields(kind) if field.compare)


@dataclass(frozen=True)
class Filling:
    """What a spec has beyond its pattern. It refers to no live object."""

    holes: tuple[Any, ...]
    operands: tuple[Operand, ...]  # for each use of one, in the order written
    names: tuple[str, ...]  # of the imports, externs and parameters, by their numbers
    frames: tuple[Frame, ...]

    def words(self) -> "array[int]":
        """Each hole's value as the machine word that C compares. For a text, that is its hash."""
        return array("q", [_word(value) for value in self.holes])


def _word(value: Any) -> int:
    if type(value) is float:
        return float_bits(value)
    return value if isinstance(value, int) else hash(value)


def float_bits(number: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", number))[0]
    return bits


def numbered(number: int) -> str:
    """What a pattern calls the name with this number."""
    return f"n{number}"


def number_of(name: str) -> int:
    return int(name[1:])
