"""Strict equality, against a snapshot that later changes to the operand do not reach.

A leaf is frozen as itself. Anything composite is frozen as the exact tuple
`(type, frozen parts, function that lists a value's parts, places by hash if it is a set,
shortcut)`. The C back end reads the type, the parts and the shortcut.
"""

import itertools
import math
from typing import Any

from guardgen.runtime.parts import shortcut, splitter


def freeze(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """A snapshot of the value for `equal`."""
    kind = type(value)
    if kind is int or kind is str or kind is float or kind is bool or value is None:
        return value
    split = splitter(value)
    if split is None:
        try:
            hash(value)
        except TypeError:
            raise TypeError(
                f"an unhashable {kind.__name__} cannot be compared by value:"
                " use `is`, or guard its attributes"
            ) from None
        return value
    if id(value) in parents:
        raise ValueError(f"a {kind.__name__} that contains itself cannot be compared by value")
    parts, parents = split(value), (*parents, id(value))
    places = None
    if issubclass(kind, set | frozenset) and not hasattr(kind, "__dataclass_fields__"):
        places = {hash(part): place for place, part in enumerate(parts)}
    frozen_parts = tuple([freeze(part, parents) for part in parts])
    return (kind, frozen_parts, split, places, shortcut(value, parts))


def equal(value: Any, frozen: Any) -> bool:
    """Whether the value is strictly equal to the one that was frozen."""
    if value is frozen:
        return True
    kind = type(value)
    if type(frozen) is not tuple:
        if kind is not type(frozen):
            return False
        if kind is float:
            return equal_floats(value, frozen)
        if kind is complex:
            return equal_floats(value.real, frozen.real) and equal_floats(value.imag, frozen.imag)
        return (value == frozen) is True
    if kind is not frozen[0]:
        return False
    if type(frozen[4]) is bytes:
        return memoryview(value).tobytes() == frozen[4]
    parts = value if kind is tuple or kind is list else frozen[2](value)
    if frozen[3] is None:
        return equal_in_order(parts, frozen[1])
    if frozen[4] is None:
        return equal_in_any_order(parts, frozen[1], frozen[3])
    for part in parts:
        if (type(part) is not str and type(part) is not int) or part not in frozen[4]:
            return False
    return len(parts) == len(frozen[4])


def equal_floats(one: float, other: float) -> bool:
    """Equal by value, except that zeros differ by sign and NaN equals NaN."""
    if one == other:
        return one != 0.0 or math.copysign(1.0, one) == math.copysign(1.0, other)
    return one != one and other != other


def equal_in_order(parts: Any, expected: tuple[Any, ...]) -> bool:
    """Whether the parts are strictly equal to the frozen ones, one by one."""
    if len(parts) != len(expected):
        return False
    place = -1
    for part in parts:
        wanted = expected[place := place + 1]
        if part is wanted or (type(part) is int and type(wanted) is int and part == wanted):
            continue
        if not equal(part, wanted):
            return False
    return True


def equal_in_any_order(parts: Any, expected: tuple[Any, ...], places: dict[int, int]) -> bool:
    """Whether the parts pair off with the frozen ones. A hash only says where to look first."""
    if len(parts) != len(expected):
        return False
    unmatched = dict(enumerate(expected))
    for part in parts:
        for place in itertools.chain([places.get(hash(part), -1)], unmatched):
            if place in unmatched and equal(part, unmatched[place]):
                del unmatched[place]
                break
        else:
            return False
    return True


def has_keys(value: Any, frozen_list: Any) -> bool:
    """Whether the value is a mapping with exactly the frozen keys, in order."""
    keys = frozen_list[1]
    if type(value) is dict:
        return equal_in_order(value, keys)
    if not issubclass(type(value), dict):
        from collections.abc import Mapping

        if not isinstance(value, Mapping):
            return False
    return equal_in_order([*itertools.islice(value, len(keys) + 1)], keys)


def copy_of(value: Any) -> Any:
    """A copy that Python's `in` treats as it would the value, whatever happens to that later."""
    if freeze(value) is value:
        return value

    import copy
    import numbers

    kept, pending = {}, [value]
    while pending:
        part = pending.pop()
        split = splitter(part)
        kind: Any = type(part)
        # `in` finds a NaN, or an object without `__eq__`, by identity alone.
        if split is None or kind.__eq__ is object.__eq__ or issubclass(kind, numbers.Number):
            kept[id(part)] = part
        else:
            pending += split(part)
    return copy.deepcopy(value, kept)
