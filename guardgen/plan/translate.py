"""Turn the expressions of a spec into terms."""

import ast
from collections.abc import Callable, Container
from itertools import pairwise
from typing import Any

from guardgen.plan import ops
from guardgen.plan.terms import Kind, Term
from guardgen.spec.expression import NOT_LITERAL, literal_of
from guardgen.spec.holes import kind_of

_SPELLINGS: dict[type[ast.AST], str] = {
    **{ast.UAdd: "+", ast.USub: "-", ast.Invert: "~"},
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.MatMult: "@", ast.Pow: "**"},
    **{ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
}


def _folds(value: Any) -> bool:
    """Whether a value is immutable, and its repr gives it back, as a complex number's may not."""
    if isinstance(value, tuple):
        return all(map(_folds, value))
    return value is not NOT_LITERAL and not isinstance(value, list | set | dict | complex)


class Translator:
    def __init__(
        self, resolve: Callable[[str], Term], probed: Container[str], refine: Callable[[Term], Term]
    ) -> None:
        """`probed` has the attribute names that some `no_attr` asks about.

        `refine` is given the term of each expression, innermost first, and may give a better one.
        """
        self._resolve, self._probed, self._refine = resolve, probed, refine

    def attr(self, owner: Term, name: str) -> Term:
        if name in self._probed:  # share the read with `no_attr`
            return ops.PRESENT(ops.LOOKUP(owner, data=name))
        return ops.ATTR(owner, data=name)

    def condition(self, tree: ast.expr) -> Term:
        """A test that holds when the expression is truthy."""
        match tree:
            case ast.BoolOp(ast.And(), values):
                return ops.all_of(map(self.condition, values))
            case ast.BoolOp(ast.Or(), values):
                return ops.any_of(map(self.condition, values))
        return ops.truth(self.value(tree))

    def value(self, tree: ast.expr) -> Term:
        return self._refine(self._value(tree))

    def _value(self, tree: ast.expr) -> Term:
        value = self.value
        match tree:
            case ast.Constant(constant):
                return ops.literal(constant)
            case ast.UnaryOp() | ast.Tuple() if _folds(folded := literal_of(tree)):
                return ops.literal(folded)
            case ast.Name(name):
                return self._resolve(name)
            case ast.Attribute(owner, name):
                return self.attr(value(owner), name)
            case ast.Subscript(
                ast.Call(
                    ast.Name("list"),
                    [ast.Call(ast.Attribute(ast.Name("dict"), "values"), [owner], [])],
                    [],
                ),
                ast.Constant(n) as position,
            ) if kind_of(n) is int and self._is_builtin("list") and self._is_builtin("dict"):
                return ops.NTH_VALUE(value(owner), value(position))
            case ast.Subscript(container, key):
                return ops.ITEM(value(container), value(key))
            case ast.Call(ast.Name("type"), [owner], []) if self._is_builtin("type"):
                return ops.CLASS_OF(value(owner))
            case ast.Call(
                ast.Attribute(ast.Name("object"), "__getattribute__"),
                [owner, ast.Constant("__dict__")],
                [],
            ) if self._is_builtin("object"):
                return ops.OWN_DICT(value(owner))
            case ast.Call(function, positional, keywords):
                arguments = [function, *positional, *(keyword.value for keyword in keywords)]
                names = tuple(keyword.arg for keyword in keywords)
                return ops.CALL(*map(value, arguments), data=names)
            case ast.UnaryOp(ast.Not(), operand):
                return ops.negate(self.condition(operand))
            case ast.UnaryOp(operator, operand):
                return ops.UNARY(value(operand), data=_SPELLINGS[type(operator)])
            case ast.BinOp(left, operator, right):
                return ops.binary(_SPELLINGS[type(operator)], value(left), value(right))
            case ast.BoolOp(operator, values):
                junction = ops.BOTH if isinstance(operator, ast.And) else ops.EITHER
                return junction(*map(value, values))
            case ast.Compare():
                return self._comparison(tree)
            case ast.IfExp(test, then, otherwise):
                return ops.CHOOSE(self.condition(test), value(then), value(otherwise))
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return ops.DISPLAY(*map(value, items), data=type(tree).__name__.lower())
            case ast.Dict(keys, values):
                parts = [part for pair in zip(keys, values, strict=True) for part in pair if part]
                return ops.DISPLAY(*map(value, parts), data="dict")
            case ast.Slice(lower, upper, step):
                bounds = [bound or ast.Constant(None) for bound in (lower, upper, step)]
                return ops.DISPLAY(*map(value, bounds), data="slice")
        raise AssertionError(f"the language has no {type(tree).__name__}")

    def _is_builtin(self, name: str) -> bool:
        return self._resolve(name).op is ops.BUILTIN

    def _comparison(self, tree: ast.Compare) -> Term:
        operators = tuple(_SPELLINGS[type(operator)] for operator in tree.ops)
        *firsts, last = tree.left, *tree.comparators
        if operators[-1] in ("in", "not in") and isinstance(last, ast.List):
            last = ast.Tuple(last.elts, ast.Load())  # as CPython does: a tuple can be a constant
        operands = [*map(self.value, firsts), self.value(last)]
        native = all(operand.kind is Kind.INT for operand in operands)
        if len(operators) == 1 or (native and ops.ORDERINGS.issuperset(operators)):
            links = zip(operators, pairwise(operands), strict=True)
            return ops.all_of(ops.compare(operator, *pair) for operator, pair in links)
        return ops.COMPARE(*operands, data=operators)
