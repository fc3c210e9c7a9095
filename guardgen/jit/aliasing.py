"""Mutable objects that were the same must stay the same, and different ones must stay different."""

import ast
from collections.abc import Iterator
from typing import Any

from guardgen.guards.clauses import Clause
from guardgen.guards.trace import Trace
from guardgen.spec.checks import Use
from guardgen.spec.expression import Expression

_FEW = 4


class Aliases:
    def __init__(self) -> None:
        self.first: dict[int, Any] = {}  # by the id of a mutable object, its first trace
        self.pinned: dict[int, None] = {}

    def place(self, trace: Trace, pin: bool) -> None:
        key = id(trace.value)
        first = self.first.setdefault(key, trace)
        if key not in self.pinned and first.source != trace.source:
            same = ast.Compare(trace.source.tree, [ast.Is()], [first.source.tree])
            trace.builder.add(Expression.from_tree(same))
        if pin or key in self.pinned:
            self.pinned[key] = None
            trace.guard_identity()

    def separations(self) -> Iterator[Clause]:
        """Only objects of one type could become the same."""
        by_type: dict[int, tuple[list[Trace], list[Trace]]] = {}
        for key, trace in self.first.items():
            by_type.setdefault(id(type(trace.value)), ([], []))[key in self.pinned].append(trace)
        apart: list[Trace] = []
        for loose, pinned in by_type.values():
            if loose and len(pinned) > _FEW:
                yield from _not_among(loose, pinned)
                pinned = []
            if loose and len(loose) + len(pinned) > 1:
                apart += [*loose, *pinned]
        if apart:
            yield tuple(trace.source for trace in apart)


def _not_among(loose: list[Trace], pinned: list[Trace]) -> Iterator[Clause]:
    """An id is safe to compare, since the guards before this prove its object to be alive."""
    ids = frozenset(id(trace.value) for trace in pinned)
    others = loose[0].builder.extern(ids, Use.VALUE, "pinned_ids")
    for trace in loose:
        test = ast.Compare(trace.apply(id).source.tree, [ast.NotIn()], [others.tree])
        yield Expression.from_tree(test)
