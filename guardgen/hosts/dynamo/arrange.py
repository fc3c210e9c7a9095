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
from guardgen.spec.checks import Check
from guardgen.spec.model import Node

_FEW = 64  # places, in a tree that is cheap enough to check twice


class Demands(NamedTuple):
    """All that an entry asks. The first root is the locals."""

    roots: list[Place]
    distinct: list[Place]
    conditions: list[Condition]


def arrange(demands: Demands, suspected: set[Place]) -> Node:
    early = _early_places(demands.roots, suspected)

    def first(place: Place) -> list[Check] | None:
        return [check for check, exact in place.checks.items() if exact] if place in early else None

    def rest(place: Place) -> list[Check] | None:
        left = [check for check, exact in place.checks.items() if not (exact and place in early)]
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

    That is all of a small tree. Of a large one, it is the arguments and what other entries have
    failed on, which leaves a model in one piece.
    """
    is_small = sum(map(_size, roots)) <= _FEW
    chosen, pending = set(roots), list(roots)
    while pending:
        for child in pending.pop().children.values():
            is_wanted = is_small or child.is_argument or not suspected.isdisjoint(child.walk())
            if child.is_exact and is_wanted:
                chosen.add(child)
                pending.append(child)
    return chosen


def _size(place: Place) -> int:
    return sum(1 for _ in place.walk())
