"""Why an entry does not hold for a call, and which of the user's values is to blame."""

import ast
from collections.abc import Container
from typing import Any, NamedTuple

from guardgen.evaluate.claims import Miss
from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.wording import Reason, reason_for
from guardgen.guards.clauses import Clause, sources_of
from guardgen.guards.guardset import GuardSet, prepared
from guardgen.spec.expression import to_text


class Finding(NamedTuple):
    reason: Reason
    path: str
    miss: Miss


def why_not(
    guards: GuardSet, args: tuple[Any, ...], kwargs: dict[str, Any], known: Container[Clause] = ()
) -> Finding | None:
    """The `known` clauses were just deduced from this call, so they hold and are not evaluated."""
    doubted = {sources_of(clause) for clause in guards.clauses if clause not in known}
    rest = guards.with_clauses(tuple(c for c in guards.clauses if sources_of(c) in doubted))
    spec = rest.spec
    operands = Operands(spec, prepared(rest.objects))
    for miss in Evaluator(spec.frames[0], operands).trace(*args, **kwargs).misses:
        return Finding(reason_for(miss, operands), _path(miss.claim.source, guards), miss)
    return None


def _path(source: ast.expr, guards: GuardSet) -> str:
    """Of the nearest value in the source that a rule was applied to."""
    paths: dict[str, str] = guards.origin.paths
    texts = (to_text(node) for node in ast.walk(source) if isinstance(node, ast.expr))
    return next((paths[text] for text in texts if text in paths), to_text(source))
