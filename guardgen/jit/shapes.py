"""Merge the guards of two calls that differ only in the shapes of their arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeGuard

from guardgen.guards.clauses import Clause
from guardgen.guards.guardset import GuardSet
from guardgen.guards.trace import Trace
from guardgen.spec.arrays import ArrayCheck, Contiguous, Shape, Strides
from guardgen.spec.checks import Check, Size
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

_ANY_RANK = (Expression.parse("..."),)


class Shapes:
    """What a compiler may assume of the shapes of a call's arrays: `shapes[x]`.

    That is a tuple with an int for each fixed dimension and a name for each dynamic one, or None
    for any rank. Dimensions with one name are equal. An array with a dynamic shape is contiguous
    in row-major order if it is so now, and otherwise has the strides that it has now.
    """

    def __init__(self, guards: GuardSet, traces: Mapping[int, Trace]) -> None:
        found = (
            (c.source, _sizes(_array_check(c), Shape)) for c in guards.clauses if _is_array_guard(c)
        )
        shapes = {source: sizes for source, sizes in found if sizes is not None}
        self._by_id: dict[int, tuple[Size, ...] | None] = {}
        self.sizes: dict[str, int] = {}  # of this call, by what the guards call each dimension
        for key, trace in traces.items():
            self._by_id[key] = sizes = shapes.get(trace.source)
            if sizes == _ANY_RANK:
                self.sizes[f"len({trace.source}.shape)"] = len(trace.value.shape)
            for axis, size in enumerate(trace.value.shape if sizes else ()):
                self.sizes[self.size_of(trace.value, axis) or f"{trace.source}.shape[{axis}]"] = (
                    size
                )
        named = (name for name in self.sizes if name.isidentifier())
        self.symbols = {name.lstrip("_"): Expression.parse(name) for name in named}

    def __getitem__(self, array: Any) -> tuple[int | str, ...] | None:
        sizes = self._by_id.get(id(array))
        return tuple(array.shape) if sizes is None else _shown(sizes)

    def size_of(self, array: Any, axis: int) -> str | None:
        """What the guards call the dimension, unless the array may have any rank."""
        sizes = self._by_id.get(id(array))
        return sizes[axis].text if sizes and sizes != _ANY_RANK else None


def _shown(sizes: tuple[Size, ...]) -> tuple[int | str, ...] | None:
    if sizes == _ANY_RANK:
        return None
    return tuple(size.literal if size.text.isdigit() else size.text.lstrip("_") for size in sizes)


def widened(old: GuardSet, new: GuardSet) -> GuardSet | None:
    """Guards that hold wherever either does, if the two differ only in shapes."""
    if len(old.clauses) != len(new.clauses):
        return None
    symbols = _Symbols({parameter.name for parameter in new.parameters})
    clauses = []
    for before, after in zip(old.clauses, new.clauses, strict=True):
        clause = _widened_clause(before, after, symbols)
        if clause is None:
            return None
        clauses.append(clause)
    return new.with_clauses(tuple(clauses)) if tuple(clauses) != new.clauses else None


class _Symbols:
    """Dimensions share a symbol for as long as they have been equal in every call."""

    def __init__(self, taken: set[str]) -> None:
        self._known: dict[tuple[Size, Size], Size] = {}
        names = (f"_n{number}" for number in itertools.count())
        self._names: Iterator[str] = (name for name in names if name not in taken)

    def joined(self, old: Size, new: Size) -> Size:
        if old != new and (old, new) not in self._known:
            self._known[old, new] = Expression.parse(next(self._names))
        return self._known.get((old, new), new)


def _widened_clause(before: Clause, after: Clause, symbols: _Symbols) -> Clause | None:
    if before == after:
        return after
    if not (_is_array_guard(before) and _is_array_guard(after)):
        return None
    old, new = _array_check(before), _array_check(after)
    if before.source != after.source or _without_layout(old) != _without_layout(new):
        return None
    old_shape, new_shape = _sizes(old, Shape), _sizes(new, Shape)
    if old_shape is None or new_shape is None:
        return None
    layout: Check
    if _is_contiguous(old) and _is_contiguous(new):
        layout = Contiguous(True)
    elif (
        not _is_contiguous(new)
        and (strides := _sizes(new, Strides))
        and strides == _sizes(old, Strides)
    ):
        layout = Strides(strides)
    else:
        return None
    if old_shape == _ANY_RANK or len(old_shape) != len(new_shape):
        shape = Shape(_ANY_RANK)
    else:
        shape = Shape(tuple(map(symbols.joined, old_shape, new_shape)))
    fields = (shape if isinstance(field, Shape) else field for field in new.fields)
    check = replace(new, fields=tuple(layout if isinstance(f, Strides) else f for f in fields))
    return Guard(after.source, (check,))


def _is_array_guard(clause: Clause) -> TypeGuard[Guard]:
    return isinstance(clause, Guard) and isinstance(clause.checks[0], ArrayCheck)


def _array_check(guard: Guard) -> ArrayCheck:
    (check,) = guard.checks
    assert isinstance(check, ArrayCheck)
    return check


def _without_layout(check: ArrayCheck) -> ArrayCheck:
    others = (f for f in check.fields if not isinstance(f, Shape | Strides | Contiguous))
    return replace(check, fields=tuple(others))


def _sizes(check: ArrayCheck, kind: type[Shape | Strides]) -> tuple[Size, ...] | None:
    return next((field.sizes for field in check.fields if isinstance(field, kind)), None)


def _is_contiguous(check: ArrayCheck) -> bool:
    """As NumPy and torch have it: the stride of a dimension of one is of no account."""
    shape, strides = _sizes(check, Shape), _sizes(check, Strides)
    if Contiguous(True) in check.fields:
        return True
    if shape is None or strides is None or not all(size.text.isdigit() for size in shape):
        return False
    step = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size.literal != 1 and stride.literal != step:
            return any(size.literal == 0 for size in shape)
        step *= size.literal
    return True
