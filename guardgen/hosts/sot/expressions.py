"""The expressions in a SOT guard, as traces."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from guardgen.guards import Builder, Trace
from guardgen.guards.clauses import Clause
from guardgen.hosts.sot import shortcuts
from guardgen.hosts.sot.arrays import Array
from guardgen.hosts.sot.frames import Signature
from guardgen.spec.expression import Expression

NOT_FINITE = {
    **{"nan": math.nan, "nanj": complex(0, math.nan)},
    **{"inf": math.inf, "infj": complex(0, math.inf)},
}
"""SOT writes these by `repr` and never defines them, so its own guards on them cannot hold."""


def reads_frame(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Name) and node.id == "frame" for node in ast.walk(tree))


class Reader:
    def __init__(self, builder: Builder, signature: Signature, free_names: dict[str, Any]) -> None:
        self.builder = builder
        self.arrays: dict[Expression, Array] = {}
        self.items_read: Counter[Expression] = Counter()  # by container
        self.stricter: list[Clause] = []
        self._signature, self._free_names = signature, NOT_FINITE | free_names
        self._traces: dict[str, Trace] = {}

    @contextmanager
    def beyond_sot(self) -> Iterator[None]:
        """Note that the guards added meanwhile may miss where SOT's hold."""
        self.builder.checkpoint()
        yield
        self.stricter += self.builder.speculated()
        self.builder.commit()

    def constant(self, tree: ast.expr) -> Any:
        return eval(ast.unparse(tree), self._free_names)

    def operand(self, tree: ast.expr) -> Expression:
        return Expression.from_tree(tree) if self._is_builtin(tree) else self.trace(tree).source

    def array(self, tree: ast.expr) -> Array | None:
        return self.arrays.get(self.trace(tree).source)

    def axis(self, tree: ast.expr) -> tuple[Array, int] | None:
        """For `x.shape[0]`, where x has an array check."""
        match tree:
            case ast.Subscript(ast.Attribute(owner, "shape"), ast.Constant(int(axis))):
                if (array := self.array(owner)) and array.has_axis(axis):
                    return array, axis
        return None

    def trace(self, tree: ast.expr) -> Trace:
        key = ast.dump(tree)
        if key not in self._traces:
            self._traces[key] = self._read(tree)
        return self._traces[key]

    def _read(self, tree: ast.expr) -> Trace:
        if found := self.axis(tree):
            return Array.size(*found)
        match tree:
            case ast.Subscript(
                ast.Attribute(ast.Name("frame"), "f_locals"), ast.Constant(str(name))
            ):
                return self.builder.arguments[self._signature.locals[name]]
            case ast.Attribute(ast.Name("frame"), "f_globals"):
                return self.builder.arguments[self._signature.globals]
            case ast.Name("frame"):
                return self.builder.arguments[self._signature.frame]
            case ast.Attribute(ast.Name("builtins"), "__dict__"):
                return self.builder.constant(self.constant(tree), "builtins")
            case ast.Name(name):
                return self.builder.constant(self.constant(tree), name.rstrip("_0123456789"))
            case ast.Attribute(owner, name):
                trace = self.trace(owner)
                with self.beyond_sot():
                    state = shortcuts.thread_state(trace)
                return (state or trace).attr(name)
            case ast.Subscript(container, key) if not reads_frame(key):
                items, index = self.trace(container), self.constant(key)
                self.items_read[items.source] += 1
                with self.beyond_sot():
                    layer = shortcuts.sublayer(items, index)
                return layer or items.item(index)
            case _ if not reads_frame(tree):
                return self.builder.constant(self.constant(tree))
        return self._operation(tree)

    def _operation(self, tree: ast.expr) -> Trace:
        """Any other expression, with a trace for each of its parts."""
        operands: dict[str, Trace] = {}

        def outline(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(outline, part))
            if isinstance(part, ast.keyword):
                return ast.keyword(part.arg, outline(part.value))
            if not isinstance(part, ast.expr) or self._is_builtin(part):
                return part
            name = f"_{len(operands)}"
            operands[name] = self.trace(part)
            return ast.Name(name, ast.Load())

        fields = {name: outline(part) for name, part in ast.iter_fields(tree)}
        return self.builder.operation(ast.unparse(type(tree)(**fields)), **operands)

    def _is_builtin(self, tree: ast.expr) -> bool:
        if not isinstance(tree, ast.Name) or tree.id == "frame":
            return False
        return self.builder.is_builtin(tree.id, self.constant(tree))
