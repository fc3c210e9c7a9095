"""Snapshots of operands, which later changes to the operand do not reach.

A leaf is frozen as itself. Anything composite is frozen as the exact tuple
`(type, frozen parts, function that compares a value of that type, shortcut)`.
"""

from typing import Any

from guardgen.runtime.comparers import comparer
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
    frozen, hint = tuple([freeze(part, parents) for part in parts]), shortcut(value, parts)
    return (kind, frozen, comparer(value, split, frozen, hint), hint)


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
