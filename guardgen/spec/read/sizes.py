"""Read the sizes of `len`, `shape` and `strides`, which is where symbols are bound."""

from __future__ import annotations

import ast

from guardgen.spec.arrays import Strides
from guardgen.spec.checks import Size, SizesCheck
from guardgen.spec.expression import NOT_LITERAL
from guardgen.spec.read.expressions import read_unresolved
from guardgen.spec.read.reader import Refusal, mismatch, one_or_more, quote
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.syntax import identifier
from guardgen.spec.read.values import Scalar, Value

_ANY = "write `_` for any size"


def read_length(value: Value, scope: Scope) -> Size:
    size = _size(value, scope, False)
    if size.literal is ...:
        raise Refusal("`...` stands for dimensions, and a length has none", _ANY)
    return size


def read_sizes(value: Value, scope: Scope, kind: type[SizesCheck]) -> tuple[Size, ...]:
    if isinstance(value, Scalar) and value.text:
        _refuse_whole_shape(value, scope, kind.key)
    sizes = scope.reader.each(_size, one_or_more(value, "sizes"), scope, kind is Strides)
    if sum(size.literal is ... for size in sizes) > 1:
        raise Refusal("`...` appears more than once", "keep one, and write `_` for one dimension")
    return sizes


def _refuse_whole_shape(value: Scalar, scope: Scope, key: str) -> None:
    """One size may stand for a list, but not `(2, 3)` or `other.size()`, which mean all of it."""
    size, names = read_unresolved(value, scope, "a size")
    if isinstance(size.tree, ast.Tuple):
        raise mismatch(value, "a list of sizes", f"write [{size.text[1:-1].rstrip(',')}]")
    if other := next((name for name in names if name in scope.declared), None):
        hint = f"write [{size}] for one dimension, or `{other}.{key}` for the same as an array's"
        raise mismatch(value, "a list of sizes", hint)


def _size(value: Value, scope: Scope, signed: bool) -> Size:
    size, names = read_unresolved(value, scope, "a size")
    literal = size.literal
    if size.text == "_" or literal is ...:
        return size
    if isinstance(size.tree, ast.BoolOp) and isinstance(size.tree.values[0], ast.Constant):
        raise Refusal(f"{quote(size.text)} is not a choice of sizes", "list them under `any_of`")
    if literal is NOT_LITERAL and not isinstance(size.tree, ast.Tuple | ast.List):
        if isinstance(size.tree, ast.Name) and not scope.kind(size.text):
            scope.bind(identifier(size.text, "a symbol"), value)
        else:
            scope.use(names, value)
    elif type(literal) is not int:
        hint = _ANY if literal is None else "write an int, a name or an expression"
        raise Refusal(f"{quote(size.text)} is not a size", hint)
    elif literal < 0 and not signed:
        raise Refusal(f"{quote(size.text)} is not a size: none is negative", _ANY)
    return size
