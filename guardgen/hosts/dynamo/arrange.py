"""Put an entry's checks in order. The frame answers in one of three ways:

- None: an exact check failed, so Dynamo rejects the call.
- `holds`: every check passed, so Dynamo accepts it.
- `undecided`: Dynamo's own tree has to be asked.

So where a check is stricter than Dynamo's, that can cost time, but not a recompile.
"""

from dataclasses import replace
from typing import NamedTuple

from guardgen.hosts.dynamo.conditions import Condition
from guardgen.hosts.dynamo.places import Place, guards_of, parse
from guardgen.spec.checks import Check, Each, Len, Type
from guardgen.spec.model import Guard, Node

_FEW = 64  # places, in a tree that is cheap enough to check twice
_WIDE = 16  # items, beyond which a container is checked in one piece


class Demands(NamedTuple):
    """All that an entry asks. The first root is the locals."""

    roots: list[Place]
    distinct: list[Place]
    conditions: list[Condition]


def arrange(demands: Demands, suspected: set[Place]) -> Node:
    early = _early_places(demands.roots, suspected)
    loops = {p: each for root in demands.roots for p in root.walk() if (each := _as_loop(p))}
    looped = {below for place in loops for below in place.walk() if below is not place}

    def first(place: Place) -> list[Check] | None:
        return [check for check, exact in place.checks.items() if exact] if place in early else None

    def rest(place: Place) -> list[Check] | None:
        if place in looped:
            return None
        left = [check for check, exact in place.checks.items() if not (exact and place in early)]
        left += [loops[place]] if place in loops else []
        return left if left or place not in early else None

    def is_early(condition: Condition) -> bool:
        return condition.places is not None and early.issuperset(condition.places)

    # One witness can stand for a model and the conditions on it, if nothing comes between them.
    frame_locals, *others = demands.roots
    by_size = sorted(frame_locals.children.items(), key=lambda child: _size(child[1]))
    roots = [*others, replace(frame_locals, children=dict(by_size))]
    model = set(by_size[-1][1].walk()) if by_size else set()
    late = [condition for condition in demands.conditions if not is_early(condition)]
    within = [c for c in late if c.places and model.issuperset(c.places)]
    holds = Node(
        "holds",
        distinct=tuple(parse(place.source) for place in demands.distinct),
        where=tuple(condition.test for condition in late if condition not in within),
    )
    guards = tuple(guard for root in roots for guard in guards_of(root, rest))
    if within:
        holds = Node(where=tuple(condition.test for condition in within), entries=(holds,))
    is_all_exact = not (guards or late or demands.distinct)
    return Node(
        guards=tuple(guard for root in demands.roots for guard in guards_of(root, first)),
        where=tuple(condition.test for condition in filter(is_early, demands.conditions)),
        entries=(holds,) if is_all_exact else (replace(holds, guards=guards), Node("undecided")),
    )


def _early_places(roots: list[Place], suspected: set[Place]) -> set[Place]:
    """Those whose exact checks come first, so that most misses need not ask Dynamo.

    That is all of a small tree, the arguments of a large one, and what other entries have failed
    on. It leaves a model or a long list in one piece.
    """
    is_small = sum(map(_size, roots)) <= _FEW
    chosen, pending = set(roots), list(roots)
    while pending:
        parent = pending.pop()
        is_narrow = parent in roots or len(parent.children) <= _WIDE
        for child in parent.children.values():
            is_cheap = is_narrow and (is_small or child.is_argument)
            if child.is_exact and (is_cheap or not suspected.isdisjoint(child.walk())):
                chosen.add(child)
                pending.append(child)
    return chosen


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
