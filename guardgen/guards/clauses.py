"""The unit that guards are recorded, compared and merged in."""

import ast
import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from guardgen.spec.checks import Check, walk
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard, Node

T = TypeVar("T")

Clause = Guard | Expression | tuple[Expression, ...]
"""A source with one check, a condition, or sources that must be different objects."""


def sources_of(clause: Clause) -> tuple[Expression, ...]:
    """What the clause reads on each call."""
    if isinstance(clause, Guard):
        return (clause.source,)
    return clause if isinstance(clause, tuple) else (clause,)


def names_in(clause: Clause) -> frozenset[str]:
    if not isinstance(clause, Guard):
        return frozenset().union(*(source.names for source in sources_of(clause)))
    return clause.source.names.union(*map(_names_in_check, clause.checks))


@functools.lru_cache(maxsize=4096)
def _names_in_check(outer: Check) -> frozenset[str]:
    """A model has the same few checks again and again."""
    checks = list(walk((outer,)))
    parts = [part for check in checks for part in check.expressions()]
    parts += [operand.expression for check in checks for operand in check.operands()]
    return frozenset().union(*(part.names for part in parts))


def node_of(clauses: Iterable[Clause], name: str | None = None) -> Node:
    """One entry. A node has one `distinct`, so any further ones go in nodes above it."""
    checks: dict[Expression, list[Check]] = {}
    where, groups = [], []
    for clause in clauses:
        if isinstance(clause, Guard):
            checks.setdefault(clause.source, []).extend(clause.checks)
        elif isinstance(clause, tuple):
            groups.append(clause)
        else:
            where.append(clause)
    node = Node(name, distinct=groups.pop() if groups else (), where=tuple(where))
    for group in reversed(groups):
        node = Node(distinct=group, entries=(node,))
    guards = tuple(Guard(source, tuple(group)) for source, group in checks.items())
    return dataclasses.replace(node, guards=guards)


def substituted(part: T, sources: Mapping[str, Expression]) -> T:
    """A clause, or any part of one, with other expressions in the place of these names."""
    result: Any = part
    if isinstance(part, Expression):
        if not part.names.isdisjoint(sources):
            result = Expression.from_tree(_substituted_tree(part.tree, sources))
    elif isinstance(part, tuple):
        result = tuple(substituted(item, sources) for item in part)
    elif isinstance(part, Guard | Check):
        fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        result = type(part)(**{name: substituted(v, sources) for name, v in fields.items()})
    return result  # type: ignore[no-any-return]


def _substituted_tree(node: Any, sources: Mapping[str, Expression]) -> Any:
    if isinstance(node, ast.Name) and node.id in sources:
        return sources[node.id].tree
    if isinstance(node, list):
        return [_substituted_tree(item, sources) for item in node]
    if not isinstance(node, ast.AST):
        return node
    return type(node)(**{k: _substituted_tree(v, sources) for k, v in ast.iter_fields(node)})
