"""Strict equality, against an operand that `freeze` has made a snapshot of."""

import itertools
import math
from typing import Any


def equal(value: Any, frozen: Any) -> bool:
    """Whether the value is strictly equal to the one that was frozen."""
    if value is frozen:
        return True
    kind = type(value)
    if type(frozen) is tuple:
        return kind is frozen[0] and frozen[2](value)
    if kind is not type(frozen):
        return False
    if kind is float:
        return equal_floats(value, frozen)
    if kind is complex:
        return equal_floats(value.real, frozen.real) and equal_floats(value.imag, frozen.imag)
    return (value == frozen) is True


def equal_floats(one: float, other: float) -> bool:
    """Equal by value, except that zeros differ by sign and NaN equals NaN."""
    if one == other:
        return one != 0.0 or math.copysign(1.0, one) == math.copysign(1.0, other)
    return one != one and other != other


def has_keys(value: Any, frozen_list: Any) -> Any:
    """Whether the value is a mapping with exactly the frozen keys, in order."""
    if type(value) is dict:
        return frozen_list[2](value)
    if not issubclass(type(value), dict):
        from collections.abc import Mapping

        if not isinstance(value, Mapping):
            return False
    return frozen_list[2]([*itertools.islice(value, len(frozen_list[1]) + 1)])
