"""The lists that grow while a pattern is taken from a spec."""

import builtins
import math
from typing import Any

from guardgen.pattern.model import Part, numbered
from guardgen.plan.ops import fits
from guardgen.spec.expression import VALUE
from guardgen.spec.holes import Hole


def can_be_hole(value: Any) -> bool:
    """Whether `==` is strict for values like this one, and C can hold it in a word or a text."""
    kind = type(value)
    if kind is float:
        return bool(value != 0 and math.isfinite(value))
    return fits(value) if kind is int else kind in (str, bool, bytes)


class Parts:
    """Each method gives the number of a part. Equal parts have one number."""

    def __init__(self) -> None:
        self.all: dict[Part, int] = {}
        self.values: list[Any] = []  # of the holes
        self._holes: dict[object, int] = {}
        self._places: dict[object, int] = {}

    def add(self, *part: Any) -> int:
        return self.all.setdefault(part, len(self.all))

    def datum(self, value: Any) -> Any:
        """A constant that stays in the pattern, as an argument of a part."""
        kind = type(value)
        if kind is bool:
            return self.add(bool, "true" * value)
        return self.add(kind, repr(value)) if kind in (int, float, complex) else value

    def hole(self, value: Any, place: object) -> Any:
        """Equal values in one place share a hole, so that a model's layers stay alike.

        Values in different places never do, so that a coincidence makes no new pattern.
        """
        if not can_be_hole(value):
            return self.datum(value)
        key = (place, type(value), value)
        if (part := self._holes.get(key)) is None:
            number, where = len(self.values), self._places.setdefault(place, len(self._places))
            self.values.append(value)
            part = self._holes[key] = self.add(
                Hole, self.datum(number), type(value), self.datum(where)
            )
        return part


class Renaming:
    """Numbers the names of a spec in the order that they are met."""

    def __init__(self) -> None:
        self.originals: list[str] = []
        self.taken: set[str] = set()  # what the frame at hand binds, which may hide a builtin
        self._names: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self.taken and (name in ("_", VALUE) or name in vars(builtins)):
            return name
        if (new := self._names.get(name)) is None:
            new = self._names[name] = numbered(len(self.originals))
            self.originals.append(name)
        return new
