"""The steps of `equals` and `in`. Literals become tests that can be switched on."""

import math
from collections.abc import Sequence
from typing import Any

from guardgen.plan import ops
from guardgen.plan.path import Path
from guardgen.plan.terms import Term
from guardgen.spec.checks import Operand
from guardgen.spec.holes import kind_of

_SCALARS = (type(None), bool, int, float, str, bytes)
_MOST_ITEMS = 12  # at any depth; a larger literal is compared by a loop
_MOST_TUPLES_IN_TURN = 4


def require_equal(path: Path, value: Term, operands: Sequence[Operand]) -> None:
    """Require the value to be strictly equal to one of the operands."""
    if len(operands) == 1 and is_small_literal(literal := operands[0].expression.literal):
        return _require_literal(path, value, literal)
    groups: dict[object, list[Operand]] = {}
    for operand in operands:
        groups.setdefault(_types_of(operand.expression.literal), []).append(operand)
    scalars, others = [], []
    for types, group in groups.items():
        literals = [operand.expression.literal for operand in group]
        if types in _SCALARS:
            scalars.append(one_of(value, literals))
        elif types and len(group) > _MOST_TUPLES_IN_TURN:
            others.append(_one_of_tuples(value, literals))
        else:
            others += [ops.EQUAL(value, ops.OPERAND(data=operand)) for operand in group]
    path.require(ops.any_of(scalars + others))


def one_of(value: Term, literals: Sequence[Any]) -> Term:
    """The test that the value is one of these scalars, which are all of one type."""
    if not literals:
        return ops.NEVER
    name = kind_of(literals[0]).__name__
    if literals[0] is None:
        return ops.is_type(value, name)
    keys = [literal for literal in literals if _is_key(literal)]
    tests = [ops.among(ops.exact(value, name), keys)]
    tests += [ops.SAME(value, ops.literal(x)) for x in literals if not _is_key(x)]
    return ops.ALL(ops.is_type(value, name), ops.any_of(tests))


def is_small_literal(literal: Any) -> bool:
    """Whether it is compared item by item."""
    return _size(literal) <= _MOST_ITEMS


def _is_key(literal: Any) -> bool:
    """Whether `==` between values of its type is strict, in Python and in a C word alike."""
    if type(literal) is float:
        return literal != 0 and math.isfinite(literal)
    return type(literal) is not int or ops.fits(literal)


def _types_of(literal: Any) -> type | tuple[type, ...] | None:
    """What literals share if a set can tell them apart: a scalar's type, or those in a tuple."""
    if type(literal) is tuple and len(literal) <= _MOST_ITEMS:
        are_keys = all(kind_of(item) in _SCALARS and _is_key(item) for item in literal)
        return tuple(map(kind_of, literal)) if are_keys else None
    return kind_of(literal) if kind_of(literal) in _SCALARS else None


def _one_of_tuples(value: Term, literals: Sequence[tuple[Any, ...]]) -> Term:
    """Once every type is known to be the same, `in` is strict and runs no user code."""
    items = [
        ops.is_type(ops.ITEM(value, ops.literal(place)), kind_of(item).__name__)
        for place, item in enumerate(literals[0])
    ]
    is_alike = [ops.is_type(value, "tuple"), ops.among(ops.LEN(value), [len(items)]), *items]
    return ops.ALL(*is_alike, ops.IN_SET(value, ops.boxed(frozenset(literals))))


def _size(literal: Any) -> float:
    """How many items there are at any depth. It is infinite if they cannot be read one by one."""
    if type(literal) is dict and all(kind_of(key) is str for key in literal):
        literal = [*literal.values()]
    if type(literal) in (tuple, list):
        return len(literal) + sum(map(_size, literal))
    return 0 if kind_of(literal) in _SCALARS else math.inf


def _require_literal(path: Path, value: Term, literal: Any) -> None:
    if kind_of(literal) in _SCALARS:
        return path.require(one_of(value, [literal]))
    path.require(ops.is_type(value, type(literal).__name__))
    is_keyed = type(literal) is dict and len(literal) > 0
    if is_keyed:
        path.require(ops.HAS_KEYS(value, ops.FROZEN(data=tuple(literal))))
    else:
        path.require(ops.among(ops.LEN(value), [len(literal)]))
    keys = [*literal] if is_keyed else range(len(literal))
    items = {key: ops.ITEM(value, ops.literal(key)) for key in keys}
    if is_keyed:  # these reads cannot move, so they come before the tests that entries differ in
        for item in items.values():
            path.read(item)
    for key, item in items.items():
        _require_literal(path, path.read(item), literal[key])
