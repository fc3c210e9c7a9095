"""Lay each kernel's guards out in one of a few ways, so that most kernels share a build.

Guards share their C if they check the same kinds of value in the same order. So the arguments are
sorted by kind, and each kind is filled up to one of a few counts with values that always pass.
"""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from guardgen.guards import GuardSet
from guardgen.guards.clauses import Clause, sources_of, substituted
from guardgen.hosts.triton.arguments import Kind, builder_for, guard_sample
from guardgen.spec.expression import Expression

SPARES = (2, True, 0.5, None)
"""The launcher puts these after a call's own values. A spare tensor is the first one again."""

_SPARE_FOR = {
    **{Kind.INT: 0, Kind.ANY_INT: 0, Kind.CONSTANT_INT: 0},
    **{Kind.BOOL: 1, Kind.FLOAT: 2, Kind.NONE: 3},
}
_TENSOR_COUNTS = (0, 4, 8, 12, 16, 24, 32)  # apart from the rest, as a spare one costs the most
_SCALAR_COUNTS = (  # in the order of _SPARE_FOR
    (2, 0, 3, 1, 1, 0),
    (6, 1, 6, 2, 2, 2),
    (12, 2, 8, 4, 2, 4),
    (18, 4, 12, 8, 4, 8),
    (32, 8, 24, 16, 8, 16),
)


class Layout(NamedTuple):
    """Guards on slots, and for each slot the place of its value among the parameters and spares."""

    guards: GuardSet
    places: tuple[int, ...]


def laid_out(guards: GuardSet, kinds: Sequence[Kind]) -> Layout:
    """`kinds` has the kind of each parameter. The new guards pass the same calls."""
    names = [parameter.name for parameter in guards.parameters]
    about = _clauses_by_parameter(guards.clauses, names)
    members = {kind: [at for at, its in enumerate(kinds) if its is kind] for kind in Kind}
    counts = _counts({kind: len(places) for kind, places in members.items()})
    prefix = "spare_"
    while any(name.startswith(prefix) for name in (*names, *guards.objects)):
        prefix += "_"

    slots: dict[str, int] = {}
    clauses: list[Clause] = []
    for kind, places in members.items():
        for place in places:
            slots[names[place]] = place
            clauses += about[names[place]]
        for _ in range(len(places), counts.get(kind, 0)):
            name = f"{prefix}{len(slots)}"
            if kind is Kind.TENSOR:
                slots[name], first = places[0], names[places[0]]
                clauses += _renamed(tuple(about[first]), first, name)
            else:
                slots[name] = len(names) + _SPARE_FOR[kind]
                clauses += _spare_clauses(name, kind)
    parameters = tuple(replace(guards.parameters[0], name=name) for name in slots)
    padded = replace(guards, parameters=parameters, clauses=(*clauses, *about[None]))
    return Layout(padded, tuple(slots.values()))


def _clauses_by_parameter(
    clauses: Sequence[Clause], names: Sequence[str]
) -> Mapping[str | None, list[Clause]]:
    """Those on the kernel's globals are under None."""
    about = defaultdict(list)
    for clause in clauses:
        about[min(sources_of(clause)[0].names.intersection(names), default=None)].append(clause)
    return about


def _counts(needed: Mapping[Kind, int]) -> dict[Kind, int]:
    """The least that have room. A kernel that is larger than any gets no spares."""
    counts = {Kind.TENSOR: next((n for n in _TENSOR_COUNTS if n >= needed[Kind.TENSOR]), 0)}
    for row in _SCALAR_COUNTS:
        scalars = dict(zip(_SPARE_FOR, row, strict=True))
        if all(count >= needed[kind] for kind, count in scalars.items()):
            return counts | scalars
    return counts


@functools.lru_cache(maxsize=1024)
def _renamed(clauses: tuple[Clause, ...], old: str, new: str) -> tuple[Clause, ...]:
    return substituted(clauses, {old: Expression.parse(new)})


@functools.cache
def _spare_clauses(name: str, kind: Kind) -> tuple[Clause, ...]:
    with builder_for("spare", {name: SPARES[_SPARE_FOR[kind]]}) as builder:
        guard_sample(builder.arguments[name], kind)
        return builder.finish().clauses
