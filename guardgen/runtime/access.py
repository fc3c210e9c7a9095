"""Reading from containers without changing them."""

import typing
from typing import Any


def item(container: Any, key: Any) -> Any:
    """`container[key]`, but an inherited `dict.__getitem__` never calls `__missing__`."""
    kind = type(container)
    if (
        kind is dict
        or not issubclass(kind, dict)
        or type.__getattribute__(kind, "__getitem__") is not dict.__getitem__
    ):
        return container[key]
    absent = object()
    found = dict.get(container, key, absent)
    if found is absent:
        raise KeyError(key)
    return found


def stored_items(value: Any) -> typing.Iterable[Any]:
    """The items of a list, tuple or set, or the values of a dict, whatever a subclass overrides."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    base: Any
    for base in (list, tuple, set, frozenset):
        if issubclass(kind, base):
            items: typing.Iterable[Any] = base.__iter__(value)
            return items
    raise TypeError("not a list, tuple, set, frozenset or dict")


def is_iterator(value: Any) -> bool:
    """Whether the value's type has `__next__`, so that `in` would consume it."""
    for base in type(value).__mro__:  # noqa: SIM110 (a generator costs three times as much)
        if "__next__" in base.__dict__:
            return True
    return False
