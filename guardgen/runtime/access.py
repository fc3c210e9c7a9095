"""Reading from containers without changing them."""

import itertools
import typing
from typing import Any


def item(container: Any, key: Any) -> Any:
    """`container[key]`, but an inherited `dict.__getitem__` never calls `__missing__`."""
    kind = type(container)
    if (
        kind is dict
        or not issubclass(kind, dict)
        or stored_member(kind, "__getitem__") is not dict.__getitem__
    ):
        return container[key]
    absent = object()
    found = dict.get(container, key, absent)
    if found is absent:
        raise KeyError(key)
    return found


def stored_member(kind: type, name: str, default: Any = None) -> Any:
    """What the first class in the MRO stores under the name. No `__get__` is run."""
    for base in type.__getattribute__(kind, "__mro__"):
        if name in (members := type.__getattribute__(base, "__dict__")):
            return members[name]
    return default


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


def first_item(value: Any) -> Any:
    return next(iter(stored_items(value)))


def named_items(source: str, value: Any) -> typing.Iterator[tuple[str, Any]]:
    """Each stored item, under a name that tells a person where to find it."""
    kind, listed = type(value), source
    keys = dict.keys(value) if issubclass(kind, dict) else itertools.repeat(None)
    if not issubclass(kind, list | tuple):
        listed = f"list({source}.values())" if issubclass(kind, dict) else f"list({source})"
    for place, (found, key) in enumerate(zip(stored_items(value), keys, strict=False)):
        yield f"{source}[{key!r}]" if type(key) is str else f"{listed}[{place}]", found


def is_iterator(value: Any) -> bool:
    """Whether the value's type has `__next__`, so that `in` would consume it."""
    for base in type(value).__mro__:  # noqa: SIM110 (a generator costs three times as much)
        if "__next__" in base.__dict__:
            return True
    return False


def is_aligned(array: Any, multiple: int) -> bool:
    """Whether a NumPy array's address is a multiple of this. Reading it takes over a microsecond.

    The flag says nothing of an empty array, and is only sure to be current on a new view.
    """
    if array.size and array.dtype.alignment % multiple == 0 and array.view().flags.aligned:
        return True
    return bool(array.ctypes.data % multiple == 0)
