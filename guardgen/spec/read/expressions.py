"""Read sources, conditions, operands and the paths that continue a source."""

from __future__ import annotations

import ast

from guardgen.spec.expression import NOT_LITERAL, VALUE, Expression
from guardgen.spec.read.reader import Refusal, mismatch, quote
from guardgen.spec.read.scalars import WORDS, yaml_value
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.syntax import parse_expression, refuse_comment
from guardgen.spec.read.values import Filled, Scalar, Sequence, Value


def read_unresolved(value: Value, scope: Scope, expected: str) -> tuple[Expression, list[str]]:
    """An expression, quoted or not, and the names that the caller has yet to resolve."""
    if not isinstance(value, Scalar):
        sign = "`[`" if isinstance(value, Sequence) else "`{` and `: `"
        raise mismatch(value, expected, f"YAML takes {sign} for its own: put Python in quotes")
    if not value.text.strip() and not isinstance(value, Filled):
        raise Refusal(f"expected {expected}, found nothing")
    if value.style in ("|", ">") and value.text.startswith("- "):
        raise Refusal("this list is inside a block of text", f"remove the `{value.style}`")
    if value.is_plain and (constant := yaml_value(value.text)) is not NOT_LITERAL:
        if value.text in WORDS and (kind := scope.kind(value.text)):
            hint = f'write "{value.text}" for the name, or `{constant}` for the constant'
            raise Refusal(f"`{value.text}` is both {kind} and a YAML constant", hint)
        return Expression.constant(constant, scope.reader.position(value)), []
    expression, names = _parse(_python(value), value, scope)
    if VALUE in names:
        raise _reserved()
    return expression, names


def read_source(value: Value, scope: Scope, expected: str = "a source") -> Expression:
    """An expression that is evaluated on every call."""
    expression, names = read_unresolved(value, scope, expected)
    scope.use(names, value)
    return expression


def read_listed(value: Value, scope: Scope, expected: str) -> Expression:
    """An item of `where` or `distinct`, where a tuple would pass whatever it holds."""
    expression = read_source(value, scope, expected)
    if isinstance(expression.tree, ast.Tuple):
        message = f"{quote(expression.text)} is one tuple, so its items are not checked"
        raise Refusal(message, "make each an item of the list, on a line that starts with `- `")
    if isinstance(value, Filled) and type(expression.literal) is str:
        hint = "put `!py` before each value of the `for` that is an expression"
        raise Refusal(f"{quote(expression.text)} is a string, so nothing is checked", hint)
    return expression


def read_operand(value: Value, scope: Scope) -> Expression:
    """An expression that is evaluated once."""
    expression, names = read_unresolved(value, scope, "an expression")
    scope.use_in_operand(names, value)
    return expression


def read_path(key: Scalar, scope: Scope) -> Expression:
    """A key such as `.layers[0]`, as an expression that starts from the name VALUE."""
    try:
        path, names = _parse(VALUE + _python(key), key, scope)
    except Refusal as refusal:
        raise Refusal(refusal.message.replace(VALUE, "", 1), refusal.hint) from None
    root = path.tree
    while isinstance(root, ast.Attribute | ast.Subscript | ast.Call):
        root = root.func if isinstance(root, ast.Call) else root.value
    if not isinstance(root, ast.Name):
        message = f"{quote(key.text)} is more than attributes, subscripts and calls"
        raise Refusal(message, "write a condition in `where`")
    if VALUE in names[1:]:
        raise _reserved()
    scope.use(names[1:], key)
    return path


def _python(value: Scalar) -> str:
    return value.as_python() if isinstance(value, Filled) else value.text


def _parse(text: str, value: Scalar, scope: Scope) -> tuple[Expression, list[str]]:
    if value.style != "|":
        refuse_comment(text)
    at = scope.reader.position(value)
    if known := scope.reader.parsed.get(text):
        return Expression(known[0].text, known[0].tree, at), known[1]
    tree, names = parse_expression(text)
    parsed = scope.reader.parsed[text] = Expression.from_tree(tree, at), names
    return parsed


def _reserved() -> Refusal:
    return Refusal(f"the name `{VALUE}` is reserved", "name the source itself", VALUE)
