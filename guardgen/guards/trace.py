"""A value that a tracer has seen, with the way to read it again."""

from __future__ import annotations

import ast
import keyword
import unicodedata
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

from guardgen.evaluate.display import type_name
from guardgen.guards.clauses import Clause
from guardgen.guards.environment import reveals
from guardgen.guards.plain import is_plain, literal_for
from guardgen.plan.expand import BUILTIN_TYPES
from guardgen.runtime.access import item
from guardgen.runtime.parts import FROZEN_DICT
from guardgen.spec import checks
from guardgen.spec.checks import Check, Use
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

if TYPE_CHECKING:
    from typing_extensions import Self

MAPPINGS = (defaultdict, OrderedDict, dict, MappingProxyType, *FROZEN_DICT)
CONTAINERS: tuple[type, ...] = (*MAPPINGS, tuple, list, deque, set, frozenset)
_CHAINS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)  # which need no brackets


class UnguardableError(TypeError):
    """A value on which compiled code could depend in a way that no guard can see."""


class Recorder(Protocol):
    """What a trace asks of the builder that made it."""

    def constant(self, value: Any, hint: str = ...) -> Trace: ...
    def call(self, function: Callable[..., Any], *arguments: Any) -> Trace: ...
    def operation(self, expression: str, /, **operands: Any) -> Trace: ...
    def extern(self, value: Any, use: Use, hint: str) -> Expression: ...
    def is_constant(self, trace: Trace) -> bool: ...
    def is_builtin(self, name: str, value: Any) -> bool: ...
    def add(self, clause: Clause) -> None: ...


class Trace:
    """Reading from a trace gives another. Each `guard_*` method requires that later calls agree."""

    __slots__ = ("builder", "depth", "path", "source", "value")

    def __init__(
        self, builder: Recorder, source: Expression, value: Any, path: str, depth: int = 0
    ) -> None:
        self.builder, self.source, self.value, self.depth = builder, source, value, depth
        self.path = path  # the source as a person would write it, for markers and messages

    def __repr__(self) -> str:
        return f"<trace of {self.path}>"

    def attr(self, name: str) -> Self:
        if not _is_attribute_name(name):
            call = self.builder.call(getattr, self, name)
            return self.then(call.source.tree, call.value, f"{self.path}.{name}")
        tree = ast.Attribute(self.source.tree, name, ast.Load())
        return self._step(tree, f".{name}", getattr(self.value, name))

    def item(self, key: Any) -> Self:
        """`value[key]`. The key is a trace or a constant."""
        if type(key) is str and (literal := literal_for(key)):
            tree = ast.Subscript(self.source.tree, literal.tree, ast.Load())
            return self._step(tree, f"[{literal.text}]", item(self.value, key))
        index = self.builder.constant(key)
        tree = ast.Subscript(self.source.tree, index.source.tree, ast.Load())
        return self.then(tree, item(self.value, index.value), f"{self.path}[{index.path}]")

    def call(self) -> Self:
        """`value()`, called again by every check."""
        return self.then(ast.Call(self.source.tree, [], []), self.value(), f"{self.path}()")

    def apply(self, function: Callable[[Any], Any]) -> Self:
        """`function(value)`, called again by every check."""
        call = self.builder.call(function, self)
        return self.then(call.source.tree, call.value, call.path)

    def type(self) -> Self:
        kind = type(self.value)
        if _defines(kind, "__class__") or _defines(kind, "__getattribute__", _is_in_python):
            return self.apply(type)
        return self.attr("__class__")

    def namespace(self) -> Self:
        """The instance's own `__dict__`, whatever its `__getattribute__` would give for it."""
        if not _defines(type(self.value), "__getattribute__", _is_in_python):
            return self.attr("__dict__")
        is_named = self.builder.is_builtin("object", object)  # which generated C then knows
        kind = (
            ast.Name("object", ast.Load())
            if is_named
            else self.builder.constant(object).source.tree
        )
        reader = ast.Attribute(kind, "__getattribute__", ast.Load())
        tree = ast.Call(reader, [self.source.tree, ast.Constant("__dict__")], [])
        value = object.__getattribute__(self.value, "__dict__")
        return self.then(tree, value, f"{self.path}.__dict__")

    def then(self, tree: ast.expr, value: Any, path: str) -> Self:
        return self._like(Expression.from_tree(tree), value, path, self.depth + 1)

    def _step(self, tree: ast.expr, suffix: str, value: Any) -> Self:
        """As `then`, without going through the whole of a long chain again."""
        if type(self.source.tree) not in _CHAINS:
            return self.then(tree, value, self.path + suffix)
        source = Expression(self.source.text + suffix, tree)
        vars(source)["names"] = self.source.names
        return self._like(source, value, self.path + suffix, self.depth + 1)

    def at(self, path: str) -> Self:
        """The same trace, known to markers and messages by another path."""
        return self._like(self.source, self.value, path, self.depth)

    def _like(self, source: Expression, value: Any, path: str, depth: int) -> Self:
        return type(self)(self.builder, source, value, path, depth)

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
        if reveals(text := repr(self.value)):
            self.apply(repr).guard_equal()
        else:
            self.check(checks.Repr(text))

    def guard_equal(self, depth: int | None = None) -> None:
        """Strict equality. What lies in more than `depth` containers is guarded by type alone."""
        if depth is not None and depth < 0:
            self.guard_type()
        elif depth is not None and isinstance(self.value, tuple | list | dict):
            self.guard_type()
            for inner in self.guard_structure(Trace.guard_equal):
                inner.guard_equal(depth - 1)
        elif self.value is None or type(self.value) is bool:
            self.guard_identity()
        else:
            operand = literal_for(self.value)
            self.check(checks.Equals(operand or self._snapshot()))

    def guard_keys(self) -> bool:
        """Guard a mapping's keys and their order, if they are all literals."""
        keys = [None if type(key) is list else literal_for(key) for key in list(self.value)]
        literals = tuple(key for key in keys if key)
        if not keys:
            self.guard_length()
        elif len(literals) == len(keys):
            self.check(checks.Keys(literals))
        return len(literals) == len(keys)

    def guard_structure(self, guard_other_keys: Callable[[Self], object]) -> list[Self]:
        """Guard the length or the keys, and give a trace for each item that a container stores."""
        base: Any = container_base(self.value)
        kind, items = type(self.value), self
        if base in MAPPINGS:
            if _inherits(kind, base, "__getitem__", "__iter__", "__len__") and self.guard_keys():
                return [self.item(key) for key in list(self.value)]
            guard_other_keys(self.apply(base.keys).apply(tuple))
            items = self.apply(base.values).apply(tuple)
        elif base not in (tuple, list) or not _inherits(kind, base, "__getitem__", "__len__"):
            iterable = self if _inherits(kind, base, "__iter__") else self.apply(base.__iter__)
            items = iterable.apply(tuple).at(self.path)
        items.guard_length()
        return [items.item(place) for place in range(len(items.value))]

    def check(self, *wanted: Check) -> None:
        """Require checks of the spec language."""
        for check in wanted:
            self.builder.add(Guard(self.source, (check,)))

    def folded(self) -> Self:
        """A constant, if the source reads nothing and gives plain data."""
        if self.source.names or not is_plain(self.value):
            return self
        constant = self.builder.constant(self.value)
        return self._like(constant.source, self.value, constant.path, 0)

    def refusal(self, why: str) -> UnguardableError:
        kind = type_name(type(self.value))
        return UnguardableError(f"cannot guard `{self.path}`, of type {kind}: {why}")

    def _snapshot(self) -> Expression:
        try:
            return self.builder.extern(self.value, Use.FROZEN, self.path)
        except (TypeError, ValueError) as error:
            raise self.refusal(str(error)) from None


def container_base(value: Any) -> type:
    return next(base for base in CONTAINERS if issubclass(type(value), base))


def _inherits(kind: type, base: type, *methods: str) -> bool:
    return all(getattr(kind, name) is getattr(base, name) for name in methods)


def _is_attribute_name(name: str) -> bool:
    is_normal = name.isascii() or unicodedata.normalize("NFKC", name) == name
    return name.isidentifier() and is_normal and not keyword.iskeyword(name)


def _is_in_python(member: Any) -> bool:
    return not isinstance(member, type(object.__getattribute__))


def _defines(kind: type, name: str, test: Callable[[Any], bool] = lambda _: True) -> bool:
    return any(name in vars(base) and test(vars(base)[name]) for base in kind.__mro__[:-1])
