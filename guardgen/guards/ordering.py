"""The order of an entry's guards. Generated C also learns by itself which to try first."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from types import GetSetDescriptorType, MemberDescriptorType, WrapperDescriptorType
from typing import Any

from guardgen.evaluate.statistics import Statistics
from guardgen.guards.clauses import Clause
from guardgen.guards.guardset import GuardSet
from guardgen.guards.plain import is_plain
from guardgen.members import class_member
from guardgen.spec import checks
from guardgen.spec.arrays import Numpy, Torch
from guardgen.spec.expression import NOT_LITERAL, to_text
from guardgen.spec.model import Guard


def grouped(clauses: Sequence[Clause]) -> tuple[Clause, ...]:
    """Bring the guards under each object together: only a run of them can have one witness.

    Objects stay in the order of their first guards, so each is still guarded before it is read.
    """
    firsts: dict[tuple[int, object], int] = {}
    places: dict[int, tuple[int, ...]] = {}  # by the id of a tree, which longer ones share

    def place(tree: ast.expr) -> tuple[int, ...]:
        if found := places.get(id(tree)):
            return found
        above: tuple[int, ...] = ()
        step: object
        if type(tree) is ast.Attribute:
            above, step = place(tree.value), tree.attr
        elif type(tree) is ast.Subscript and type(tree.slice) is ast.Constant:
            above, step = place(tree.value), (tree.slice.value,)
        else:
            step = to_text(tree)
        first = firsts.setdefault((above[-1] if above else -1, step), len(firsts))
        return places.setdefault(id(tree), (*above, first))

    guards = [clause for clause in clauses if isinstance(clause, Guard)]
    others = [clause for clause in clauses if not isinstance(clause, Guard)]
    return (*sorted(guards, key=lambda guard: place(guard.source.tree)), *others)


def reordered(guards: GuardSet, statistics: Statistics) -> GuardSet:
    """With the guards that fail most in front, where that runs no user code any sooner.

    A guard takes along those that prove the types on the way to its source.
    """
    failures: Counter[tuple[str, Any]] = Counter()
    for key, tally in statistics.guards.items():
        failures[key.source, key.check] += tally.failures
    movable = _Movable(guards)
    ranked = {g: failures[g.source.text, g.checks[0]] for g in movable.guards}
    front: dict[Clause, None] = {}
    for guard in sorted(ranked, key=lambda guard: -ranked[guard]):
        if ranked[guard] and movable.is_pure(guard):
            front.update(dict.fromkeys(movable.on_the_way(guard.source.tree)))
    return guards.with_clauses(tuple(front | dict.fromkeys(guards.clauses)))


class _Movable:
    """The checks of one source stay together, so they are judged together."""

    def __init__(self, guards: GuardSet) -> None:
        self._objects = guards.objects
        self.guards = [clause for clause in guards.clauses if isinstance(clause, Guard)]
        self._by_source: dict[str, list[Guard]] = {}
        for guard in self.guards:
            self._by_source.setdefault(guard.source.text, []).append(guard)

    def on_the_way(self, tree: ast.expr) -> Iterator[Guard]:
        if isinstance(tree, ast.Attribute | ast.Subscript):
            yield from self.on_the_way(tree.value)
        yield from self._by_source.get(to_text(tree), ())

    def is_pure(self, guard: Guard) -> bool:
        tree = guard.source.tree
        return self._is_plain_read(tree) and all(map(self._is_plain_check, self.on_the_way(tree)))

    def _is_plain_check(self, guard: Guard) -> bool:
        (check,) = guard.checks
        if isinstance(check, checks.Equals):
            return is_plain(check.operand.literal)
        if isinstance(check, checks.Len | checks.Keys | checks.Lacks):
            return self._type_of(guard.source.tree) in (dict, list, tuple)
        return isinstance(check, checks.Type | checks.Is | Numpy | Torch)

    def _is_plain_read(self, tree: ast.expr) -> bool:
        if not isinstance(tree, ast.Attribute | ast.Subscript):
            return isinstance(tree, ast.Name)
        kind = self._type_of(tree.value)
        if kind is None or not self._is_plain_read(tree.value):
            return False
        if isinstance(tree, ast.Subscript):
            return kind in (dict, list, tuple) and isinstance(tree.slice, ast.Constant)
        member = class_member(kind, tree.attr)
        is_built_in = isinstance(kind.__getattribute__, WrapperDescriptorType)
        return is_built_in and isinstance(member, GetSetDescriptorType | MemberDescriptorType)

    def _type_of(self, tree: ast.expr) -> type | None:
        """The source's exact type, if that is known."""
        if isinstance(tree, ast.Name) and tree.id in self._objects:
            return type(self._objects[tree.id].get())
        if isinstance(tree, ast.Attribute) and tree.attr == "__dict__":
            owner = self._type_of(tree.value)
            return dict if owner and not issubclass(owner, type) else None
        for guard in self._by_source.get(to_text(tree), ()):
            (check,) = guard.checks
            if isinstance(check, checks.Type) and check.operand.literal is NOT_LITERAL:
                name = check.operand.text
                builtin = {"dict": dict, "list": list, "tuple": tuple}.get(name)
                return self._objects[name].get() if name in self._objects else builtin
        return None
