"""Telling which of many operands a value may match, without trying each.

A place counts from 1, and is past the last operand if the value matches none. Place 0 means that it
may match several. This only says which checks can be skipped: the others are still made.
"""

import typing
from typing import Any

from guardgen.runtime.access import stored_member


def places_of(keys: typing.Iterable[list[Any]]) -> dict[Any, int]:
    """The place for each key, given the keys of each operand."""
    places: dict[Any, int] = {}
    for place, own in enumerate(keys, 1):
        for key in own:
            places[key] = 0 if key in places else place
    return places


def held_places(*operands: typing.Callable[[], Any]) -> dict[Any, int]:
    """By `id`, which keeps nothing alive."""
    return places_of([id(held())] for held in operands)


def frozen_finder(*operands: Any) -> typing.Callable[[Any], int]:
    """It knows values that are compared as an object, an int or a str is, as enums are."""
    if any(type(frozen) is tuple for frozen in operands):
        return lambda value: 0
    places = places_of([id(frozen), *contents(frozen)] for frozen in operands)
    nowhere = len(operands) + 1

    def find(value: Any) -> int:
        compare = stored_member(type(value), "__eq__")  # which may have changed
        if compare is object.__eq__:
            return places.get(id(value), nowhere)
        if compare is str.__eq__ or compare is int.__eq__:
            for key in contents(value):
                return places.get(key, nowhere)
        return 0

    return find


def contents(value: Any) -> list[Any]:
    """The key for what an int or a str of any subclass holds. It is never an `id`."""
    if issubclass(type(value), str):
        return [str.__str__(value)]
    return [(int.__int__(value),)] if issubclass(type(value), int) else []
