"""Read data, the operand of `equals`, `in` and their kin, as the expression that builds it."""

from __future__ import annotations

import ast
import re
import unicodedata
from collections.abc import Hashable

from guardgen.spec import limits
from guardgen.spec.expression import NOT_LITERAL, Expression, constant_tree, literal_of, to_text
from guardgen.spec.read.expressions import read_operand
from guardgen.spec.read.reader import Refusal, duplicate, merge_key, mismatch, one_or_more, quote
from guardgen.spec.read.scalars import is_plainly_text, yaml_value
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.syntax import names_in, parse_expression, refuse_comment, too_deep
from guardgen.spec.read.values import Mapping, Scalar, Sequence, Value, is_empty

NOT_FINITE = re.compile(r"(-?)\+?(?:(inf)(?:inity)?|\.?nan)", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"[-+]?[0-9.]+(,[0-9.]+)+")


def read_data(value: Value, scope: Scope) -> Expression:
    return Expression.from_tree(_tree(value, scope, 0), scope.reader.position(value))


def read_data_list(value: Value, scope: Scope) -> tuple[Expression, ...]:
    items = scope.reader.each(read_data, one_or_more(value, "data"), scope)
    if items and isinstance(value, Scalar):
        if value.is_python:
            message = f"{quote('!py ' + value.text)} could be one item, or all of them"
            hint = f"for one item, write `- !py {value.text}` on the next line; otherwise"
            raise Refusal(message, f"{hint} list the items, or use Python's `in` under `where`")
        if isinstance(tree := items[0].tree, ast.Tuple):
            listed = ", ".join(map(to_text, tree.elts))
            hint = f"write [{listed}], or for one tuple `- {items[0]}` on the next line"
            raise Refusal(f"{quote(value.text)} could be one item, or all of them", hint)
    return items


def _tree(value: Value, scope: Scope, depth: int) -> ast.expr:
    if depth > limits.EXPRESSION_DEPTH:
        raise too_deep()
    if isinstance(value, Sequence):
        return ast.List(list(scope.reader.each(_tree, value.items, scope, depth + 1)), ast.Load())
    if isinstance(value, Mapping):
        return _dict(value, scope, depth + 1)
    if not isinstance(value, Scalar) or is_empty(value):
        raise mismatch(value, "data", 'write `None`, or "" for the empty string')
    if value.style and not value.is_python:
        return ast.Constant(value.text)
    tree = read_operand(value, scope).tree if value.is_python else _unquoted(value, scope)
    if depth:
        names_in(tree, depth)
    return tree


def _dict(mapping: Mapping, scope: Scope, depth: int) -> ast.Dict:
    tree = ast.Dict([], [])
    seen: dict[Hashable, Value] = {}
    for key, value in mapping.pairs:
        key_tree = scope.reader.attempt(_key, key, scope, depth, seen)
        value_tree = scope.reader.attempt(_tree, value, scope, depth)
        if key_tree and value_tree:
            tree.keys.append(key_tree)
            tree.values.append(value_tree)
    return tree


def _key(key: Value, scope: Scope, depth: int, seen: dict[Hashable, Value]) -> ast.expr:
    if isinstance(key, Scalar) and key.is_plain and key.text == "<<":
        raise merge_key()
    tree = _tree(key, scope, depth)
    text, literal = to_text(tree), literal_of(tree)
    identity = (NOT_LITERAL, text) if literal is NOT_LITERAL else literal
    try:
        first = seen.get(identity)
    except TypeError:
        raise Refusal(
            f"{quote(text)} is unhashable, so it cannot be a key", "use a tuple"
        ) from None
    if first:
        raise duplicate(f"key {quote(text)}", first, "a dict keeps one of the keys that are `==`")
    seen[identity] = key
    return tree


def _unquoted(scalar: Scalar, scope: Scope) -> ast.expr:
    text = scalar.text
    if (constant := yaml_value(text)) is not NOT_LITERAL:
        return constant_tree(constant)
    if found := NOT_FINITE.fullmatch(text):
        number = f"{found[1]}.inf" if found[2] else ".nan"
        raise Refusal(
            f"`{text}` would be a string", f'write `{number}`, or "{text}" for the string'
        )
    if _GROUPED_DIGITS.fullmatch(text):
        hint = "write a number as 1000.5 or 1_000.5, and a tuple as (1, 5)"
        raise Refusal(f"{quote(text)} could be a number or a tuple", hint)
    tree, names = (None, []) if text.isidentifier() else _as_python(text)
    if tree and literal_of(tree) is not NOT_LITERAL:
        scope.use_in_operand(names, scalar)  # `set()` is the one literal with a name
        return tree
    if not is_plainly_text(text):
        hint = "put a string in quotes, and `!py` before an expression"
        if tree and len(text) <= 60:
            hint = f"write `!py {text}` for the value, or put it in quotes for the string"
        raise Refusal(f"{quote(text)} is neither a literal nor plainly a string", hint)
    head = unicodedata.normalize("NFKC", text.partition(".")[0])
    if head.isidentifier() or names:  # `np.float32`, or else `-np.inf` and `n - 1`
        scope.expect_string(scalar, text, [head] if head.isidentifier() else names)
    return ast.Constant(text)


def _as_python(text: str) -> tuple[ast.expr | None, list[str]]:
    try:
        refuse_comment(text)
        return parse_expression(text)
    except Refusal:
        return None, []
