"""Expressions with Python's own meaning, except that a read happens once per call."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from guardgen.evaluate.claims import Failure, Raised, ReadError
from guardgen.runtime.access import item
from guardgen.runtime.words import filled_in
from guardgen.spec.expression import names_of, to_text

_READS = (ast.Attribute, ast.Subscript, ast.Call)
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    **{ast.UAdd: operator.pos, ast.USub: operator.neg, ast.Invert: operator.invert},
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod},
    **{ast.Pow: operator.pow, ast.MatMult: operator.matmul, ast.Not: operator.not_},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Is: operator.is_, ast.IsNot: operator.is_not},
    **{ast.In: lambda left, right: left in right, ast.NotIn: lambda left, right: left not in right},
}


class Subject(NamedTuple):
    """A value under check, and the source that gave it."""

    source: ast.expr
    value: Any


@dataclass(frozen=True)
class Scope:
    """What expressions see at one point of one call."""

    names: Mapping[str, Any]  # imports, externs and parameters
    symbols: dict[str, int] = field(default_factory=dict)
    reads: dict[object, Any] = field(default_factory=dict)  # a value, or what was Raised
    subject: Subject | None = None  # a source that is being continued, not read again

    def below(self) -> Scope:
        """The scope of a node, whose symbols its siblings do not see."""
        return replace(self, symbols=dict(self.symbols))

    def for_item(self) -> Scope:
        """The scope of one item of `each`, which shares no reads."""
        return replace(self, reads={})

    @contextmanager
    def worded(self, message: str | None) -> Iterator[None]:
        """Give the message to a failure that has no nearer one."""
        try:
            yield
        except Failure as failure:
            if message and not failure.miss.message:
                text = filled_in(message, {**self.names, **self.symbols})
                failure.miss = replace(failure.miss, message=text)
            raise

    def is_new(self, name: str) -> bool:
        return name not in self.symbols and name not in self.names

    def follow(self, subject: Subject, path: ast.expr) -> Subject:
        """Continue a source by a path of attributes, subscripts and calls."""
        source = continued(subject.source, path)
        return Subject(source, replace(self, subject=subject).value(source))

    def attribute(self, subject: Subject, name: str) -> Any:
        return self.follow(subject, ast.Attribute(ast.Name(""), name)).value

    def value(self, tree: ast.expr) -> Any:
        if self.subject and tree is self.subject.source:
            return self.subject.value
        if not isinstance(tree, _READS):
            return self._compute(tree)
        key = self._key(tree)
        if key not in self.reads:
            try:
                self.reads[key] = self._compute(tree)
            except Exception as error:
                self.reads[key] = Raised.of(error, tree)
        if type(self.reads[key]) is Raised:
            raise ReadError(self.reads[key])
        return self.reads[key]

    def inputs(self, tree: ast.AST) -> Iterator[Subject]:
        """The names and finished reads that an expression is made of. Runs no user code."""
        for part in ast.iter_child_nodes(tree):
            if isinstance(tree, ast.Call) and part is tree.func:
                continue
            if isinstance(part, _READS) and self._key(part) in self.reads:
                yield Subject(part, self.reads[self._key(part)])
            elif isinstance(part, ast.Name) and not self.is_new(part.id):
                yield Subject(part, self.value(part))
            else:
                yield from self.inputs(part)

    def _key(self, tree: ast.expr) -> object:
        """A read is its text, with the values of the symbols in it."""
        names = names_of(tree) if self.symbols else ()
        return to_text(tree), *sorted((n, self.symbols[n]) for n in names if n in self.symbols)

    def _compute(self, tree: ast.expr) -> Any:
        value = self.value
        match tree:
            case ast.Name(name):
                return self._look_up(name)
            case ast.Constant(constant):
                return constant
            case ast.Attribute(owner, name):
                return getattr(value(owner), name)
            case ast.Subscript(container, key):
                return item(value(container), value(key))
            case ast.Call(function, positional, keywords):
                return value(function)(
                    *[value(argument) for argument in positional],
                    **{str(keyword.arg): value(keyword.value) for keyword in keywords},
                )
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, [*firsts, last]):
                for first in firsts:
                    result = value(first)
                    if bool(result) is isinstance(op, ast.Or):
                        return result
                return value(last)
            case ast.Compare():
                return self._compare(tree)
            case ast.IfExp(test, then, otherwise):
                return value(then) if value(test) else value(otherwise)
            case ast.Tuple(parts):
                return tuple([value(part) for part in parts])
            case ast.List(parts):
                return [value(part) for part in parts]
            case ast.Set(parts):
                return {*[value(part) for part in parts]}
            case ast.Dict(keys, parts):
                pairs = [(value(k), value(v)) for k, v in zip(keys, parts, strict=True) if k]
                return dict(pairs)
            case ast.Slice(lower, upper, step):
                return slice(*[bound and value(bound) for bound in (lower, upper, step)])
        raise AssertionError(f"the language has no {type(tree).__name__}")

    def _look_up(self, name: str) -> Any:
        for names in (self.symbols, self.names, vars(builtins)):
            if name in names:
                return names[name]
        raise NameError(f"name {name!r} is not defined")

    def _compare(self, tree: ast.Compare) -> Any:
        left = self.value(tree.left)
        for links, (op, comparator) in enumerate(zip(tree.ops, tree.comparators, strict=True), 1):
            right = self.value(comparator)
            result = _OPERATORS[type(op)](left, right)
            if links == len(tree.ops) or not result:
                break
            left = right
        return result


def continued(source: ast.expr, path: ast.expr) -> ast.expr:
    """The path, with the source in place of the name that it starts from."""
    match path:
        case ast.Attribute(owner, name):
            return ast.Attribute(continued(source, owner), name, ast.Load())
        case ast.Subscript(container, key):
            return ast.Subscript(continued(source, container), key, ast.Load())
        case ast.Call(function, positional, keywords):
            return ast.Call(continued(source, function), positional, keywords)
    return source
