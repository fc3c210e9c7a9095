"""Operands that are compared by identity, and so need not be kept alive."""

import typing
import weakref
from typing import Any


def hold(value: Any) -> typing.Callable[[], Any]:
    """A call that gives the value back: a weak reference, if the value allows one."""
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


def is_dead(held: typing.Callable[[], Any]) -> bool:
    """Whether the held value is gone, as opposed to being None."""
    return type(held) is weakref.ref and held() is None


def alive(held: typing.Callable[[], Any], text: str) -> typing.Callable[[], Any]:
    """Refuse an operand that nothing else refers to."""
    if is_dead(held):
        raise ValueError(
            f"nothing can be identical to `{text}`: it makes a new object, which dies at once;"
            " name an object that something keeps alive, or use `equals`"
        )
    return held
