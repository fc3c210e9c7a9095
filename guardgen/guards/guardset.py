"""The finished guards of one specialisation, and several of them as one spec."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from guardgen import inprocess
from guardgen.guards.clauses import Clause, names_in, node_of, substituted
from guardgen.guards.externs import Extern
from guardgen.spec.expression import Expression
from guardgen.spec.model import Frame, Node, Parameter, Spec


@dataclass(frozen=True, eq=False)
class GuardSet:
    """Guards on the values as they were when they were recorded. `str` describes them."""

    name: str
    parameters: tuple[Parameter, ...]
    clauses: tuple[Clause, ...]
    objects: Mapping[str, Extern]
    origin: Any = field(default=None, repr=False)  # for whoever made them

    @cached_property
    def node(self) -> Node:
        return node_of(self.clauses)

    @property
    def spec(self) -> Spec:
        """One frame with one entry."""
        return Spec((Frame(self.name, self.parameters, self.node),), externs=tuple(self.objects))

    @property
    def externs(self) -> dict[str, Any]:
        """What to bind the spec to. Values that are compared by equality are copies."""
        if dead := [name for name, extern in self.objects.items() if extern.is_dead]:
            raise ReferenceError(f"these guarded objects no longer exist: {', '.join(dead)}")
        return {name: extern.get() for name, extern in self.objects.items()}

    def compile(self, backend: str = "python") -> Any:
        """The frame's function, which returns 0 when the guards hold, and otherwise None."""
        return getattr(inprocess.compile(self.spec, backend, prepared(self.objects)), self.name)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal guards, in whatever order they were recorded."""
        signatures = {n: Expression.constant(e.signature()) for n, e in self.objects.items()}
        lines = sorted(repr(substituted(clause, signatures)) for clause in self.clauses)
        lines += [
            repr((p.name, p.kind, substituted(p.default, signatures))) for p in self.parameters
        ]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()

    @cached_property
    def hashes(self) -> frozenset[int]:
        """Of the clauses, to measure quickly how far apart two sets are."""
        return frozenset(map(hash, self.clauses))

    def with_clauses(self, clauses: tuple[Clause, ...]) -> GuardSet:
        """These clauses instead, with only the externs that they mention."""
        used = {name for clause in clauses for name in names_in(clause)}
        used.update(name for p in self.parameters if p.default for name in p.default.names)
        objects = {name: extern for name, extern in self.objects.items() if name in used}
        return replace(self, clauses=clauses, objects=objects)

    def __str__(self) -> str:
        return self.spec.dumps()


def merged(sets: Mapping[str, GuardSet]) -> tuple[Spec, dict[str, Extern]]:
    """A spec with an entry for each set. They must share a signature and a pool of externs."""
    first = next(iter(sets.values()))
    root = Node(entries=tuple(_named(guards.node, name) for name, guards in sets.items()))
    objects = {name: extern for guards in sets.values() for name, extern in guards.objects.items()}
    return Spec((Frame(first.name, first.parameters, root),), externs=tuple(objects)), objects


def prepared(objects: Mapping[str, Extern]) -> dict[str, Any]:
    return {name: extern.prepared() for name, extern in objects.items()}


def _named(node: Node, name: str) -> Node:
    if node.entries:
        return replace(node, entries=(_named(node.entries[0], name),))
    return replace(node, name=name)
