"""A value that a tracer has seen, with the way to read it again."""

from __future__ import annotations

import ast
import keyword
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from guardgen.evaluate.display import show
from guardgen.jit.plain import is_plain, literal_for
from guardgen.jit.policy import Policy
from guardgen.plan.expand import BUILTIN_TYPES
from guardgen.runtime.access import item
from guardgen.spec import checks
from guardgen.spec.checks import Check, Use
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

if TYPE_CHECKING:
    from guardgen.jit.builder import Builder


@dataclass(frozen=True, eq=False)
class Trace:
    """Reading from a trace gives another. Each `guard_*` method requires that later calls agree."""

    builder: Builder = field(repr=False)
    source: Expression
    value: Any = field(repr=False)
    path: str  # the source as a person would write it, for markers and messages
    policy: Policy = field(repr=False)
    depth: int = field(default=0, repr=False)

    def attr(self, name: str) -> Trace:
        if not _is_attribute_name(name):
            return self.builder.call(getattr, self, name).at(f"{self.path}.{name}")
        tree = ast.Attribute(self.source.tree, name, ast.Load())
        return self.then(tree, getattr(self.value, name), f"{self.path}.{name}")

    def item(self, key: Any) -> Trace:
        """`value[key]`. The key is a trace or a constant."""
        index = self.builder.constant(key)
        tree = ast.Subscript(self.source.tree, index.source.tree, ast.Load())
        return self.then(tree, item(self.value, index.value), f"{self.path}[{index.path}]")

    def call(self) -> Trace:
        """`value()`, called again by every check."""
        return self.then(ast.Call(self.source.tree, [], []), self.value(), f"{self.path}()")

    def apply(self, function: Callable[[Any], Any]) -> Trace:
        """`function(value)`, called again by every check."""
        call = self.builder.call(function, self)
        return self.then(call.source.tree, call.value, call.path)

    def type(self) -> Trace:
        kind = type(self.value)
        if _defines(kind, "__class__") or _defines(kind, "__getattribute__", _is_in_python):
            return self.apply(type)
        return self.attr("__class__")

    def namespace(self) -> Trace:
        """The instance's own `__dict__`, whatever its `__getattribute__` would give for it."""
        if not _defines(type(self.value), "__getattribute__", _is_in_python):
            return self.attr("__dict__")
        read = self.builder.operation("kind.__getattribute__(it, '__dict__')", kind=object, it=self)
        return self.then(read.source.tree, read.value, f"{self.path}.__dict__")

    def then(self, tree: ast.expr, value: Any, path: str) -> Trace:
        return Trace(
            self.builder, Expression.from_tree(tree), value, path, self.policy, self.depth + 1
        )

    def at(self, path: str) -> Trace:
        """The same trace, known to markers and messages by another path."""
        return replace(self, path=path)

    def under(self, policy: Policy) -> Trace:
        return replace(self, policy=policy)

    def guard(self) -> None:
        """Deduce the guards that fit the value, and all that can be reached through it."""
        self.builder.deduction.deduce(self)

    def guard_if_named(self, *names: str) -> None:
        """In a rule: guard each of these attributes if followed code names it."""
        for name in names:
            self.builder.deduction.when(name, partial(self._guard_if_there, name))

    def _guard_if_there(self, name: str) -> None:
        if hasattr(self.value, name):
            self.attr(name).guard()

    def guard_identity(self) -> None:
        if self.value is None or type(self.value) is bool:
            self.check(checks.Is(Expression.constant(self.value)))
        elif not self.builder.is_constant(self):
            name = getattr(self.value, "__name__", None) if callable(self.value) else None
            hint = name if isinstance(name, str) else self.path
            self.check(checks.Is(self.builder.extern(self.value, Use.HELD, hint)))

    def guard_type(self) -> None:
        kind = type(self.value)
        name = kind.__name__
        if self.value is None:
            operand = Expression.parse("type(None)")
        elif name in BUILTIN_TYPES and self.builder.is_builtin(name, kind):
            operand = Expression.parse(name)
        else:
            operand = self.builder.extern(kind, Use.HELD, name)
        self.check(checks.Type(operand))

    def guard_attribute(self, name: str) -> None:
        """That the attribute is there, or that it is not."""
        self.check((checks.HasAttr if hasattr(self.value, name) else checks.NoAttr)((name,)))

    def guard_length(self) -> None:
        self.check(checks.Len(Expression.constant(len(self.value))))

    def guard_truth(self) -> None:
        """That a branch on the value goes the same way."""
        if isinstance(self.source.tree, ast.Compare | ast.BoolOp | ast.UnaryOp):
            tree = self.source.tree if self.value else ast.UnaryOp(ast.Not(), self.source.tree)
            self.builder.add(Expression.from_tree(tree))
        else:
            self.check(checks.Truthy(bool(self.value)))

    def guard_repr(self) -> None:
        self.check(checks.Repr(repr(self.value)))

    def guard_equal(self, depth: int | None = None) -> None:
        """Strict equality. What lies in more than `depth` containers is guarded by type alone."""
        if depth is not None and depth < 0:
            self.guard_type()
        elif depth is not None and isinstance(self.value, tuple | list | dict):
            from guardgen.jit.rules.containers import guard_structure  # which imports this module

            self.guard_type()
            for inner in guard_structure(self, Trace.guard_equal):
                inner.guard_equal(depth - 1)
        elif self.value is None or type(self.value) is bool:
            self.guard_identity()
        else:
            operand = literal_for(self.value)
            self.check(checks.Equals(operand or self._snapshot()))

    def check(self, *wanted: Check) -> None:
        """Require checks of the spec language."""
        for check in wanted:
            self.builder.add(Guard(self.source, (check,)))

    def visit(self, pin: bool = False) -> bool:
        """Guard which other traces give this object, and with `pin` that it is this very one.

        False if its state is guarded already. A rule for a mutable type starts with this.
        """
        return self.builder.deduction.visit(self, pin)

    def folded(self) -> Trace:
        """A constant, if the source reads nothing and gives plain data."""
        if self.source.names or not is_plain(self.value):
            return self
        return self.builder.constant(self.value)

    def _snapshot(self) -> Expression:
        try:
            return self.builder.extern(self.value, Use.FROZEN, self.path)
        except (TypeError, ValueError) as error:
            raise self.builder.deduction.refusal(self, f"{show(self.value)}: {error}") from None


def _is_attribute_name(name: str) -> bool:
    is_normal = name.isascii() or unicodedata.normalize("NFKC", name) == name
    return name.isidentifier() and is_normal and not keyword.iskeyword(name)


def _is_in_python(member: Any) -> bool:
    return not isinstance(member, type(object.__getattribute__))


def _defines(kind: type, name: str, test: Callable[[Any], bool] = lambda _: True) -> bool:
    return any(name in vars(base) and test(vars(base)[name]) for base in kind.__mro__[:-1])
