"""Warnings for a function that is slower than its user would expect, each with its cure."""

import sys
import warnings
from collections import Counter

from guardgen.evaluate import claims
from guardgen.evaluate.claims import Miss
from guardgen.spec import arrays, checks

_TOO_OFTEN = 8  # compiles with one cause


class RecompileWarning(UserWarning):
    """A specialised function has been compiled again and again because of one value."""


class CostlyGuardWarning(UserWarning):
    """Each call of a specialised function compares the elements of a large array."""


class Adviser:
    """Gives each of its two warnings at most once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._causes: Counter[str] = Counter()
        self._given: set[type[Warning]] = set()

    def blame(self, path: str, why: str, miss: Miss | None = None) -> None:
        """This value is why the compiler runs once more."""
        if RecompileWarning not in self._given:
            self._causes[path] += 1
            if self._causes[path] >= _TOO_OFTEN:
                self._causes.clear()
                self._warn(
                    RecompileWarning,
                    f"`{self._name}` keeps recompiling because of `{path}` ({why})."
                    f" {_cure(path, miss)}",
                )

    def note_costly(self, sizes: dict[str, int]) -> None:
        if sizes and CostlyGuardWarning not in self._given:
            self._warn(
                CostlyGuardWarning,
                f"each call of `{self._name}` compares the {sum(sizes.values()):,} bytes of"
                f" `{'`, `'.join(sizes)}`, since compiled code may have them built in. If it reads"
                f" them afresh, pass mutable={list(sizes)!r}; if they never change,"
                f" opaque={list(sizes)!r}",
            )

    def _warn(self, category: type[Warning], text: str) -> None:
        """At the line that called the function."""
        self._given.add(category)
        level, frame = 1, sys._getframe()
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith("guardgen."):
            level, frame = level + 1, frame.f_back
        warnings.warn(text, category, stacklevel=level)


def _cure(path: str, miss: Miss | None) -> str:
    check, paths = miss.claim.check if miss else None, [path]
    is_size = isinstance(check, claims.HasSize) and "len" not in check.measure
    if is_size or isinstance(check, arrays.Shape | arrays.Strides):
        return "If one compiled function can serve many shapes, pass dynamic= with its compiler"
    cure = f"If compiled code reads it afresh on each call, pass mutable={paths!r}"
    is_container = miss is not None and type(miss.actual) in (tuple, list, dict, set)
    if is_container or isinstance(check, claims.HasSize | checks.Len | checks.Keys):
        return f"{cure}, and dynamic_length={paths!r} if its length or its keys vary"
    return cure
