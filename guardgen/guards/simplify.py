"""Drop the clauses that always hold, and those that others imply."""

import ast
from collections.abc import Collection, Container, Iterator

from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.guards.clauses import Clause, names_in, node_of, sources_of
from guardgen.guards.plain import is_plain
from guardgen.spec import checks
from guardgen.spec.expression import NOT_LITERAL, Expression
from guardgen.spec.model import Frame, Guard, Spec

_WEAK = (checks.HasAttr, checks.Type, checks.Truthy, checks.Len)


def simplified(clauses: Collection[Clause]) -> tuple[Clause, ...]:
    guards = [clause for clause in clauses if isinstance(clause, Guard)]
    weak = {guard.source.text for guard in guards if isinstance(guard.checks[0], _WEAK)}
    implied = {weaker for guard in guards for weaker in _implied_by(guard, weak)}
    return tuple(c for c in clauses if not (implied and c in implied) and not _always_holds(c))


def _always_holds(clause: Clause) -> bool:
    """Whether the clause is about constants alone, and true of them."""
    if any(source.names for source in sources_of(clause)) or names_in(clause):
        return False
    frame = Frame("constant", (), node_of([clause]))
    return Evaluator(frame, Operands(Spec((frame,))))() is not None


def _implied_by(guard: Guard, weak: Container[str]) -> Iterator[Guard]:
    """`weak` has the sources that have a guard which another could imply."""
    source, (check,) = guard.source, guard.checks
    if isinstance(source.tree, ast.Attribute) and source.text.rpartition(".")[0] in weak:
        owner = Expression.from_tree(source.tree.value)
        yield Guard(owner, (checks.HasAttr((source.tree.attr,)),))
    if isinstance(check, checks.Equals | checks.Is):
        value = check.operand.literal
        if value is not NOT_LITERAL and (source.text in weak or isinstance(value, tuple | list)):
            yield from _facts(source, value)
    elif isinstance(check, checks.Keys) and source.text in weak:
        yield Guard(source, (checks.Len(Expression.constant(len(check.items))),))


def _facts(source: Expression, value: object) -> Iterator[Guard]:
    """What else is known of a source that has this value."""
    name = "type(None)" if value is None else type(value).__name__
    yield Guard(source, (checks.Type(Expression.parse(name)),))
    yield Guard(source, (checks.Truthy(bool(value)),))
    if isinstance(value, str | bytes | tuple | list):
        yield Guard(source, (checks.Len(Expression.constant(len(value))),))
    for place, item in enumerate(value if isinstance(value, tuple | list) else ()):
        inner = Expression.from_tree(ast.Subscript(source.tree, ast.Constant(place), ast.Load()))
        yield from _facts(inner, item)
        if is_plain(item):
            yield Guard(inner, (checks.Equals(Expression.parse(repr(item))),))
