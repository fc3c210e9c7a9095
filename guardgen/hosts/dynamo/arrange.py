"""Put an entry's checks in order, as two frames.

The first has them all, so if it holds, Dynamo accepts the call. The second has a few that Dynamo
makes too, so if it fails, Dynamo rejects the call. Where a check is stricter than Dynamo's, that
can therefore cost time, but not a recompile.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from guardgen.hosts.dynamo.conditions import Condition
from guardgen.hosts.dynamo.places import Place, guards_of, parse
from guardgen.spec.checks import Check, Each, Len, Type
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard, Node

_FEW = 64  # places, in a tree that is cheap enough to check twice
_WIDE = 16  # items, beyond which a container is checked in one piece


class Demands(NamedTuple):
    """All that an entry asks. The first root is the locals."""

    roots: list[Place]
    distinct: list[Place]
    conditions: list[Condition]


def sufficient(demands: Demands) -> Node:
    """The small arguments come first, since entries mostly differ in them, and a model last."""
    loops = {p: each for root in demands.roots for p in root.walk() if (each := _as_loop(p))}
    looped = {below for place in loops for below in place.walk() if below is not place}

    def checks_of(place: Place) -> list[Check] | None:
        if place in looped or (place in demands.roots and not place.checks):
            return None
        return [*place.checks, loops[place]] if place in loops else [*place.checks]

    def guards(roots: Iterable[Place]) -> tuple[Guard, ...]:
        return tuple(guard for root in roots for guard in guards_of(root, checks_of))

    frame_locals, *others = demands.roots
    arguments = sorted(frame_locals.children.values(), key=_size)
    small = [place for place in arguments if _size(place) <= _FEW]
    rest = [*others, *arguments[len(small) :]]
    first, conditions = _about(small, demands.conditions)
    # One witness can stand for a model and the conditions on it, if nothing comes between them.
    within, last = _about(rest[-1:], conditions)
    distinct = tuple(parse(place.source) for place in demands.distinct)
    node = Node("holds", distinct=distinct, where=tuple(condition.test for condition in last))
    for roots, tests in ((rest, within), (small, first)):
        node = _before(node, guards(roots), tuple(condition.test for condition in tests))
    return node


def necessary(demands: Demands) -> Node:
    """The exact checks of all of a small tree, or of the arguments in a large one."""
    is_small = sum(map(_size, demands.roots)) <= _FEW
    chosen, pending = set(), list(demands.roots)
    while pending:
        parent = pending.pop()
        if parent in demands.roots or len(parent.children) <= _WIDE:
            below = parent.children.values()
            cheap = [child for child in below if child.is_exact and (is_small or child.is_argument)]
            chosen.update(cheap)
            pending += cheap

    def exact(place: Place) -> list[Check] | None:
        if place not in chosen:
            return None
        return [*(check for check, is_exact in place.checks.items() if is_exact), *place.implied]

    guards = (guard for root in demands.roots for guard in guards_of(root, exact))
    return Node("possible", guards=tuple(guards))


def _about(
    roots: list[Place], conditions: list[Condition]
) -> tuple[list[Condition], list[Condition]]:
    """The conditions that read nothing but what is under these places, and the others."""
    places = {place for root in roots for place in root.walk()}
    inside = [c for c in conditions if c.places and places.issuperset(c.places)]
    return inside, [c for c in conditions if not (c.places and places.issuperset(c.places))]


def _before(node: Node, guards: tuple[Guard, ...], where: tuple[Expression, ...]) -> Node:
    if where:
        return Node(guards=guards, where=where, entries=(node,))
    return replace(node, guards=(*guards, *node.guards))


def _as_loop(place: Place) -> Each | None:
    """One check for all the items of a long list or tuple, if they have the same."""
    count = len(place.children)
    if count <= _WIDE or Len(parse(str(count))) not in place.checks:
        return None
    is_sequence = any(Type(parse(kind)) in place.checks for kind in ("list", "tuple"))
    items = [place.children.get(f"{place.source}[{index}]") for index in range(count)]
    bodies = {item and _all_nested(item) for item in items} if is_sequence else {None}
    return Each(body) if len(bodies) == 1 and (body := bodies.pop()) else None


def _all_nested(place: Place) -> tuple[Check, ...] | None:
    """The checks of the place and of all below it, if they can be written under its source."""
    match guards_of(place, lambda below: [*below.checks]):
        case [Guard(source, checks)] if source == parse(place.source):
            return checks
    return None


def _size(place: Place) -> int:
    return sum(1 for _ in place.walk())
