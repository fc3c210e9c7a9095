"""The function that compares a value with a snapshot of the same type. It is chosen once."""

import itertools
import sys
import typing
from typing import Any

from guardgen.runtime.equality import equal
from guardgen.runtime.parts import is_unordered


def comparer(
    value: Any, split: Any, frozen: tuple[Any, ...], hint: Any
) -> typing.Callable[[Any], bool]:
    """`split` lists a value's parts, `frozen` has their snapshots, and `hint` is its shortcut."""
    kind = type(value)
    if type(hint) is tuple:
        return by_fields(hint, frozen)
    if type(hint) is frozenset:
        return by_members(hint, None if kind is set or kind is frozenset else split)
    if is_unordered(kind):
        return in_any_order(frozen, [*map(hash, split(value))], split)
    if type(hint) is bytes and value != 0:
        return lambda other: bool(other == value)
    if type(hint) is bytes:
        return lambda other: memoryview(other).tobytes() == hint
    if kind is dict and all(map(is_simple, frozen)):
        keys, values = in_order(frozen[::2]), in_order(frozen[1::2])
        return lambda other: keys(other) and values(other.values())
    if is_simple_array(value):
        dtype, shape, data = value.dtype, value.shape, frozen[2]
        return lambda other: (
            other.shape == shape
            and equal(other.dtype, dtype)
            and other.dtype.names is None
            and other.tobytes() == data
        )
    compare = in_order(frozen)
    return compare if kind is tuple or kind is list else lambda other: compare(split(other))


def is_simple(frozen: Any) -> bool:
    """Whether `==` is strict between this and another value of its type."""
    kind = type(frozen)
    if kind is float:
        return bool(frozen < 0.0 or frozen > 0.0)
    return kind is int or kind is str or kind is bool or kind is bytes or frozen is None


def is_simple_array(value: Any) -> bool:
    """Whether it is a NumPy array that only the same bytes can equal: no padding, and no NaN."""
    if type(value) is not getattr(sys.modules.get("numpy"), "ndarray", None):
        return False
    is_number = value.dtype.isbuiltin == 1 and value.dtype.char in "bBhHiIlLqQefd"
    return is_number and value.size > 1 and (value == value).all()


def in_order(frozen: tuple[Any, ...]) -> typing.Callable[[Any], bool]:
    """Compares anything that has a length and can be iterated over."""
    count, are_simple = len(frozen), all(map(is_simple, frozen))

    def compare(parts: Any) -> bool:
        if len(parts) != count:
            return False
        place = -1  # `zip` would cost a short sequence more than its loop does
        for part in parts:
            wanted = frozen[place := place + 1]
            if part is wanted:
                continue
            if are_simple:
                if type(part) is not type(wanted) or part != wanted:
                    return False
            elif not equal(part, wanted):
                return False
        return place + 1 == count  # unless an `__eq__` has shortened it

    return compare


def by_fields(names: tuple[str, ...], frozen: tuple[Any, ...]) -> typing.Callable[[Any], bool]:
    from dataclasses import MISSING

    pairs = [*zip(names, frozen, strict=True)]

    def compare(other: Any) -> bool:
        for name, wanted in pairs:
            part = getattr(other, name, MISSING)
            if part is not wanted and not equal(part, wanted):
                return False
        return True

    return compare


def by_members(members: frozenset[Any], split: Any) -> typing.Callable[[Any], bool]:
    """For a set of ints and strs. Only a subclass has to be split."""

    def compare(other: Any) -> bool:
        parts = split(other) if split else other
        if len(parts) != len(members):
            return False
        for part in parts:
            if type(part) is not str and type(part) is not int:
                return False
        return members.issuperset(parts)

    return compare


def in_any_order(
    frozen: tuple[Any, ...], hashes: list[int], split: Any
) -> typing.Callable[[Any], bool]:
    """Pairs the parts off with the frozen ones. A hash only says where to look first."""
    places = dict(zip(hashes, itertools.count()))

    def compare(other: Any) -> bool:
        parts = split(other)
        if len(parts) != len(frozen):
            return False
        unmatched = dict(enumerate(frozen))
        for part in parts:
            for place in itertools.chain([places.get(hash(part), -1)], unmatched):
                if place in unmatched and equal(part, unmatched[place]):
                    del unmatched[place]
                    break
            else:
                return False
        return True

    return compare
