"""The steps of `equals` and `in`. Literals become tests that can be switched on."""

import math
from collections.abc import Sequence
from typing import Any

from guardgen.plan import ops
from guardgen.plan.path import Path
from guardgen.plan.terms import Term
from guardgen.spec.checks import Operand

_SCALARS = (type(None), bool, int, float, str, bytes)
_MOST_ITEMS = 8  # a longer tuple or list is compared by a loop


def require_equal(path: Path, value: Term, operands: Sequence[Operand]) -> None:
    """Require the value to be strictly equal to one of the operands."""
    if len(operands) == 1 and _is_short(literal := operands[0].expression.literal):
        return _require_literal(path, value, literal)
    by_type: dict[type, list[Any]] = {}
    others = []
    for operand in operands:
        literal = operand.expression.literal
        if type(literal) in _SCALARS:
            by_type.setdefault(type(literal), []).append(literal)
        else:
            others.append(ops.EQUAL(value, ops.OPERAND(data=operand)))
    scalars = [one_of(value, literals) for literals in by_type.values()]
    path.require(ops.any_of(scalars + others))


def one_of(value: Term, literals: Sequence[Any]) -> Term:
    """The test that the value is one of these scalars, which are all of one type."""
    if not literals:
        return ops.NEVER
    name = type(literals[0]).__name__
    if literals[0] is None:
        return ops.is_type(value, name)
    keys = [literal for literal in literals if _is_key(literal)]
    tests = [ops.among(ops.exact(value, name), keys)]
    tests += [ops.SAME(value, ops.literal(x)) for x in literals if not _is_key(x)]
    return ops.ALL(ops.is_type(value, name), ops.any_of(tests))


def _is_key(literal: Any) -> bool:
    """Whether `==` between values of its type is strict, in Python and in a C word alike."""
    if type(literal) is float:
        return literal != 0 and math.isfinite(literal)
    return type(literal) is not int or ops.fits(literal)


def _is_short(literal: Any) -> bool:
    if type(literal) in (tuple, list):
        return len(literal) <= _MOST_ITEMS and all(type(item) in _SCALARS for item in literal)
    return type(literal) in _SCALARS


def _require_literal(path: Path, value: Term, literal: Any) -> None:
    if type(literal) in _SCALARS:
        return path.require(one_of(value, [literal]))
    path.require(ops.is_type(value, type(literal).__name__))
    path.require(ops.among(ops.LEN(value), [len(literal)]))
    for place, item in enumerate(literal):
        _require_literal(path, path.read(ops.ITEM(value, ops.literal(place))), item)
