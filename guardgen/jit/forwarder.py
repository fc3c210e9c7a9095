"""A callable whose target can be swapped, and which adds no Python frame to a call."""

import functools
import inspect
import sys
import sysconfig
import weakref
from collections.abc import Callable
from types import MethodType
from typing import Any

_SUBCLASSES_HAVE_VECTORCALL = sys.version_info >= (3, 12)
_IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

_made: "weakref.WeakSet[Any]" = weakref.WeakSet()


class _Binding(functools.partial[Any]):
    """Binds to an instance as a function does."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __set_name__(self, owner: type, name: str) -> None:
        """Give way to CPython's own descriptor, which binds without running `__get__` above."""
        import ctypes

        make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)
        type.__setattr__(owner, name, make(("PyInstanceMethod_New", ctypes.pythonapi))(self))


class Forwarder:
    """`function` looks like the wrapped one, and calls the latest target."""

    def __init__(self, wrapped: Callable[..., Any]) -> None:
        # A partial lends its target to a call, which is not safe from another thread without the
        # GIL. There it calls a relay instead, whose `__call__` is looked up afresh.
        self._relay: Any = type("Relay", (), {"__call__": None}) if _IS_FREE_THREADED else None
        binds = _SUBCLASSES_HAVE_VECTORCALL or _may_be_method(wrapped)
        self.function: Any = (_Binding if binds else functools.partial)(
            # Not `wrapped`: a partial of a partial would take over its keywords for good.
            self._relay() if self._relay else lambda *args, **kwargs: wrapped(*args, **kwargs)
        )
        functools.update_wrapper(self.function, wrapped)
        _made.add(self.function)

    def point_at(self, target: Callable[..., Any]) -> None:
        if self._relay:
            type.__setattr__(self._relay, "__call__", staticmethod(target))
        else:
            self.function.__setstate__((target, (), self.function.keywords, vars(self.function)))


def is_forwarder(value: functools.partial[Any]) -> bool:
    return type(value) in (functools.partial, _Binding) and value in _made


def _may_be_method(fn: Callable[..., Any]) -> bool:
    owner = getattr(fn, "__qualname__", "").rpartition(".")[0]
    first = next(iter(inspect.signature(fn).parameters), None)
    return first in ("self", "cls") or (bool(owner) and not owner.endswith("<locals>"))
