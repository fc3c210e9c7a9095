"""Values that have no identity worth guarding, and how a spec writes them."""

import functools
import math
from typing import Any

from guardgen.guards.environment import reveals
from guardgen.spec.expression import Expression

SCALARS = (type(None), bool, int, float, complex, str, bytes, type(...))

_SCALAR_IDS = frozenset(map(id, SCALARS))  # hashing a type could run its metaclass's code
_MOST_ITEMS, _MOST_CHARACTERS, _MOST_BITS = 16, 200, 256


def is_plain(value: Any) -> bool:
    """Whether the value is immutable all the way down, and of built-in types only."""
    kind = type(value)
    if kind is tuple or kind is frozenset:
        return all(map(is_plain, value))
    if kind is slice:
        return is_plain((value.start, value.stop, value.step))
    return kind is range or id(kind) in _SCALAR_IDS


def literal_for(value: Any) -> Expression | None:
    """A short literal that is strictly equal to the value, if there is one."""
    if not _has_literal(value):
        return None
    if isinstance(value, tuple | list):
        return Expression.parse(repr(value))
    return _scalar(value) if type(value) is not float else Expression.constant(value)


@functools.lru_cache(maxsize=4096, typed=True)
def _scalar(value: bool | int | str | bytes | None) -> Expression:
    """Names and sizes come up again and again."""
    return Expression.constant(value)


def _has_literal(value: Any, depth: int = 3) -> bool:
    kind = type(value)
    if kind is tuple or kind is list:
        fits = depth > 0 and len(value) <= _MOST_ITEMS
        return fits and all(_has_literal(item, depth - 1) for item in value)
    if kind is str or kind is bytes:
        return len(value) <= _MOST_CHARACTERS and not reveals(value)
    if kind is int:
        return bool(value.bit_length() <= _MOST_BITS)
    return math.isfinite(value) if kind is float else kind is bool or value is None
