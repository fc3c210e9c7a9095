"""Read the operands that name an object or a class, and refuse those that cannot be one."""

from __future__ import annotations

import ast

from guardgen.spec.expression import NOT_LITERAL, Expression, to_text
from guardgen.spec.read.expressions import read_operand
from guardgen.spec.read.reader import Refusal, mismatch, quote
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.values import Sequence, Value

_DISPLAYS = ast.Tuple | ast.List | ast.Set | ast.Dict
_SEVERAL = "for one of several classes, write `isinstance: (int, str)` or use `any_of`"


def read_class(value: Value, scope: Scope, exact: bool) -> Expression:
    """The operand of `type`, which is exact, or of `isinstance`."""
    if isinstance(value, Sequence):
        raise mismatch(value, "a class", _SEVERAL)
    operand = read_operand(value, scope)
    match operand.tree:
        case ast.Tuple() | ast.BinOp(op=ast.BitOr()) if not exact:
            return operand
        case ast.Tuple() | ast.List() | ast.Set() | ast.BinOp(op=ast.BitOr()) | ast.BoolOp():
            hint = _SEVERAL
        case ast.UnaryOp(op=ast.Not()):
            hint = "write `not isinstance(...)` under `where`"
        case _ if operand.literal is NOT_LITERAL:
            return operand
        case _:
            hint = "write `is: None`" if operand.literal is None else "name the class, as in `int`"
    raise Refusal(f"{quote(operand.text)} is not a class", hint)


def read_object(value: Value, scope: Scope, key: str) -> Expression:
    """The operand of `is` or `is_not`."""
    operand = read_operand(value, scope)
    tree, text = operand.tree, quote(operand.text)
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
        hint = f"write `{'is_not' if key == 'is' else 'is'}: {to_text(tree.operand)}`"
        raise Refusal(f"{text} is True or False, and does not negate `{key}`", hint)
    if isinstance(tree, ast.BoolOp):
        raise Refusal(f"{text} is one object, not a choice", "use `any_of` or `all_of`")
    is_singleton = any(operand.literal is singleton for singleton in (None, True, False, ...))
    if isinstance(tree, _DISPLAYS) or not (is_singleton or operand.literal is NOT_LITERAL):
        hint = "compare its value with `equals`" if key == "is" else "use `!=` under `where`"
        raise Refusal(f"{text} has no identity for `{key}` to compare", hint)
    return operand
