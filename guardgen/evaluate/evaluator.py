"""A frame, evaluated from top to bottom."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from guardgen.evaluate.checks import Checker
from guardgen.evaluate.claims import Claim, Differs, Holds, Miss, Readable, miss_of
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.scope import Scope, Subject
from guardgen.spec.checks import Operand, Use, message_of
from guardgen.spec.expression import Expression
from guardgen.spec.model import Condition, Frame, Node


class Trace(NamedTuple):
    entry: int | None  # the first that holds
    misses: list[Miss]  # why each one before it does not
    result: Any  # what the frame's function returns


class Evaluator:
    """Called like the frame's generated function, and gives the answer that one must give."""

    def __init__(self, frame: Frame, operands: Operands) -> None:
        self._root, self._names = frame.root, operands.names
        self._checker, self._bind = Checker(operands), _binder(frame, operands)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.trace(*args, **kwargs).result

    def trace(self, /, *args: Any, **kwargs: Any) -> Trace:
        scope = Scope(self._names | self._bind(*args, **kwargs))
        misses: list[Miss] = []
        for miss, results in self._outcomes(self._root, scope, None, Node()):
            if miss is None:
                return Trace(len(misses), misses, results[0] if results else len(misses))
            if error := miss.error:
                raise error
            misses.append(miss)
        return Trace(None, misses, None)

    def _outcomes(
        self, node: Node, scope: Scope, miss: Miss | None, above: Node
    ) -> Iterator[tuple[Miss | None, list[Any]]]:
        """For each entry, as it is asked for: its miss, or else None and what it returns."""
        nearest = Node(returns=node.returns or above.returns, message=node.message or above.message)
        results: list[Any] = []

        def run() -> None:
            with scope.worded(nearest.message):
                self._run(node, scope)
                if node.entries is None and nearest.returns:
                    results.append(_read(scope, nearest.returns).value)

        miss = miss or miss_of(run)
        if node.entries is None:
            yield miss, results
        for child in node.entries or ():
            yield from self._outcomes(child, scope.below(), miss, nearest)

    def _run(self, node: Node, scope: Scope) -> None:
        for guard in node.guards:
            with scope.worded(message_of(guard.checks)):
                self._checker.run(scope, _read(scope, guard.source), guard.checks)
        seen: dict[int, Subject] = {}
        subjects = [_read(scope, source) for source in node.distinct]
        for source, subject in zip(node.distinct, subjects, strict=True):
            first = seen.setdefault(id(subject.value), subject)
            claim = Claim(source.tree, Differs(first.source, at=source.at))
            claim.require(first is subject, subject.value)
        for condition in node.where:
            message = condition.message if isinstance(condition, Condition) else None
            with scope.worded(message), Claim(condition.tree, Holds(at=condition.at)) as claim:
                holds = scope.value(condition.tree)
                claim.require(holds, list(scope.inputs(condition.tree)))


def _read(scope: Scope, source: Expression) -> Subject:
    with Claim(source.tree, Readable(at=source.at)):
        return Subject(source.tree, scope.value(source.tree))


def _binder(frame: Frame, operands: Operands) -> Callable[..., dict[str, Any]]:
    """A function of the frame's signature that gives its arguments by name. Python binds them."""
    empty = inspect.Parameter.empty
    signature = inspect.Signature(
        [
            inspect.Parameter(p.name, p.kind, default=0 if p.default else empty)
            for p in frame.parameters
        ]
    )
    by_name = ", ".join(f"{p.name!r}: {p.name}" for p in frame.parameters)
    bind: Callable[..., dict[str, Any]] = eval(f"lambda {str(signature)[1:-1]}: {{{by_name}}}", {})
    defaults = {
        p.name: operands[Operand(Use.VALUE, p.default)] for p in frame.parameters if p.default
    }
    bind.__kwdefaults__ = {name: defaults.pop(name) for name in bind.__kwdefaults__ or ()}
    bind.__defaults__ = tuple(defaults.values())
    bind.__qualname__ = frame.name
    return bind
