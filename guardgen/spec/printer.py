"""Print an expression tree as text that parses back to it. The one module that uses astor."""

from __future__ import annotations

import ast
import math
import warnings
from typing import Any

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # astor names old ast classes on import
    from astor.code_gen import SourceGenerator, set_precedence
    from astor.op_util import Precedence

_INFINITY = "1e1000"


def to_text(tree: ast.expr) -> str:
    """Print a tree on one line. The text can stand as an argument of a call."""
    if type(tree) is ast.Constant and _is_token(tree.value):
        return _token(tree.value)
    if text := _chain(tree):
        return text
    tree = _printable(tree)
    set_precedence(Precedence.Comma, tree)
    printer = _Printer("")
    printer.visit(tree)
    return "".join(printer.result)


def is_negative(number: float) -> bool:
    """Whether a number is written with a minus, as `-0.0` is."""
    return number < 0 or (number == 0 and math.copysign(1, number) < 0)


def _chain(tree: ast.expr) -> str | None:
    """The text of a name with attributes and subscripts, which is most of what is printed."""
    trailers = ""
    while True:
        if type(tree) is ast.Attribute:
            trailers = f".{tree.attr}{trailers}"
        elif type(tree) is ast.Subscript and type(tree.slice) is ast.Constant:
            trailers = f"[{to_text(tree.slice)}]{trailers}"
        else:
            return tree.id + trailers if type(tree) is ast.Name else None
        tree = tree.value


def _is_token(value: object) -> bool:
    """Whether the parser could have made this constant."""
    if isinstance(value, (int, float)):
        return value == value and not is_negative(value)
    if isinstance(value, complex):
        return value.real == 0 and _is_token(value.real) and _is_token(value.imag)
    return True


def _token(value: object) -> str:
    if isinstance(value, (float, complex)):
        return repr(value).replace("inf", _INFINITY)
    return "..." if value is ... else repr(value)


def _printable(node: Any) -> Any:
    """A copy of a tree, with only such constants as the parser makes.

    astor notes precedence on the nodes themselves, so it misprints a node that is shared, or
    that it has printed before in another place.
    """
    if isinstance(node, list):
        return list(map(_printable, node))
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Constant) and not _is_token(node.value):
        return _printable(_computed(node.value))
    copy = type(node).__new__(type(node))
    for name, child in ast.iter_fields(node):
        setattr(copy, name, _printable(child))
    return copy


def _computed(number: Any) -> ast.expr:
    if isinstance(number, complex):
        parts: list[ast.expr] = [ast.Constant(number.real), ast.Constant(number.imag)]
        return ast.Call(ast.Name("complex", ast.Load()), parts, [])
    if number != number:
        return ast.BinOp(ast.Constant(math.inf), ast.Sub(), ast.Constant(math.inf))
    return ast.UnaryOp(ast.USub(), ast.Constant(-number))


class _Printer(SourceGenerator):  # type: ignore[misc]
    def visit_Constant(self, node: ast.Constant) -> None:
        if type(node.value) in (int, float, complex):
            with self.delimit(node):  # as in `(1).real`
                self.write(_token(node.value))
        else:
            self.write(_token(node.value))

    def visit_Dict(self, node: ast.Dict) -> None:
        set_precedence(Precedence.Comma, node.keys)  # astor would print `{(1): 2}`
        super().visit_Dict(node)

    def visit_Slice(self, node: ast.Slice) -> None:
        set_precedence(Precedence.Comma, node.lower, node.upper, node.step)  # as in `x[(1, 2):]`
        self.conditional_write(node.lower)
        self.write(":")
        self.conditional_write(node.upper)
        self.conditional_write(":", node.step)
