"""Instances: their identity, their class and their attributes."""

import contextvars
import enum
import struct
import threading
import weakref
from collections.abc import Container, Iterator
from types import MemberDescriptorType
from typing import Any

from guardgen.jit.plain import literal_for
from guardgen.jit.policy import ENVIRONMENT
from guardgen.jit.registry import register
from guardgen.jit.rules.origin import is_followed
from guardgen.jit.rules.reads import COMPUTED
from guardgen.jit.trace import Trace
from guardgen.spec.checks import Keys, NoAttr

_WORD = struct.calcsize("P")


@register(object)
def guard_instance(trace: Trace, base: type = object, skip: Container[str] = ()) -> bool:
    """Guard all that the value's class adds to `base`. False if that was done before.

    An object that only equals itself is pinned. One with an `__eq__` may be replaced by its like.
    """
    kind: Any = type(trace.value)
    if _has_hidden_state(kind, base):
        _guard_opaque(trace)
        return False
    pin = trace.policy.objects and kind.__eq__ is object.__eq__
    if not trace.visit(pin):
        return False
    guard_class_of(trace)
    guard_attributes(trace.under(trace.policy.but(arrays=True)) if pin else trace, skip)
    return True


def guard_class_of(trace: Trace) -> None:
    """The type, and for a class of the user's own, what it defines."""
    trace.guard_type()
    kind = type(trace.value)
    if is_followed(trace, kind.__module__) and not trace.builder.deduction.has_visited(kind):
        trace.type().at(kind.__name__).under(ENVIRONMENT).guard()


def guard_additions(trace: Trace) -> None:
    """What a class of the user's own adds to a library's type, whose rule guards the rest."""
    kind = type(trace.value)
    own = [base for base in kind.__mro__ if is_followed(trace, base.__module__)]
    if own and trace.visit():
        guard_class_of(trace)
        inherited = [name for name, slot in _slots(kind) if slot.__objclass__ not in own]
        guard_attributes(trace, skip=inherited)


def guard_attributes(trace: Trace, skip: Container[str] = ()) -> None:
    """Which attributes the instance itself has, and the value of each but those in `skip`."""
    for name, slot in _slots(type(trace.value)):
        if name not in skip:
            _guard_slot(trace, name, slot)
    if type(trace.value).__dictoffset__:
        namespace = trace.attr("__dict__")
        if not guard_keys(namespace):
            return namespace.guard()
        for name in [name for name in namespace.value if name not in skip]:
            namespace.item(name).at(f"{trace.path}.{name}").guard()


def guard_keys(trace: Trace) -> bool:
    """Guard a mapping's keys and their order, if they are all literals."""
    keys = [None if type(key) is list else literal_for(key) for key in list(trace.value)]
    literals = tuple(key for key in keys if key)
    if not keys:
        trace.guard_length()
    elif len(literals) == len(keys):
        trace.check(Keys(literals))
    return len(literals) == len(keys)


def _guard_slot(trace: Trace, name: str, slot: Any) -> None:
    try:
        slot.__get__(trace.value)
    except AttributeError:
        return trace.check(NoAttr((name,)))
    is_hidden = getattr(type(trace.value), name, None) is not slot
    value = trace.apply(slot.__get__) if is_hidden else trace.attr(name)
    value.at(f"{trace.path}.{name}").guard()


def _slots(kind: type) -> Iterator[tuple[str, Any]]:
    for base in kind.__mro__:
        for name, member in vars(base).items() if "__slots__" in vars(base) else ():
            if type(member) is MemberDescriptorType and member.__objclass__ is base:
                yield name, member


def _has_hidden_state(kind: type, base: type) -> bool:
    """Whether instances are larger than the base and their visible attributes account for."""
    words = len([*_slots(kind)]) - len([*_slots(base)])
    words += kind.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    words += kind.__dictoffset__ not in (0, -1) and not base.__dictoffset__
    grown = kind.__basicsize__ - base.__basicsize__
    return grown > words * _WORD or kind.__itemsize__ != base.__itemsize__


def _guard_opaque(trace: Trace) -> None:
    if callable(trace.value) and "__wrapped__" in getattr(trace.value, "__dict__", ()):
        return guard_wrapper(trace)
    if not trace.policy.lenient:
        raise trace.builder.deduction.refusal(
            trace,
            "it has state that no guard can read. If compiled code cannot depend on that state,"
            f" pass constant=[{trace.path!r}] to guard its identity alone; or give its type a rule"
            " with guardgen.jit.register",
        )
    trace.guard_identity()


def guard_wrapper(trace: Trace) -> None:
    """A callable that stands for another, and whose own state is only a cache."""
    if trace.visit(pin=True):
        trace.attr("__wrapped__").guard()
        namespace = trace.attr("__dict__")
        for name in list(namespace.value):
            if not name.startswith("__") and name not in ("cache", "cache_parameters"):
                attribute = namespace.item(name).at(f"{trace.path}.{name}")
                attribute.under(ENVIRONMENT.but(lenient=True)).guard()
        trace.builder.deduction.when(COMPUTED, lambda: guard_keys(namespace))


@register(threading.local)
def guard_thread_local(trace: Trace) -> None:
    """Its `__dict__` is that of the calling thread."""
    if guard_instance(trace, threading.local):
        namespace = trace.under(trace.policy.but(arrays=trace.policy.objects)).attr("__dict__")
        if not guard_keys(namespace):
            return namespace.guard()
        for name in list(namespace.value):
            namespace.item(name).at(f"{trace.path}.{name}").guard()


@register(contextvars.ContextVar)
def guard_context_variable(trace: Trace) -> None:
    if trace.visit(pin=True):
        trace.under(trace.policy.but(arrays=True)).apply(_held_by).at(trace.path).guard()


def _held_by(variable: contextvars.ContextVar[Any]) -> tuple[Any, ...]:
    try:
        return (variable.get(),)
    except LookupError:
        return ()


@register(BaseException)
def guard_exception(trace: Trace) -> None:
    if guard_instance(trace, BaseException):
        trace.attr("args").guard()


@register(enum.Enum)
def guard_member(trace: Trace) -> None:
    if not trace.policy.scalars:
        guard_class_of(trace)
    elif trace.visit(pin=True):
        guard_class_of(trace)
        trace.attr("_value_").guard()
        namespace = trace.under(trace.policy.but(arrays=True)).attr("__dict__")
        for name in list(namespace.value):
            if not (name.startswith("_") and name.endswith("_")):  # those are `enum`'s own
                namespace.item(name).at(f"{trace.path}.{name}").guard()


@register(weakref.ref)
def guard_reference(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    trace.call().guard()


register(
    *("_thread.lock", "_thread.RLock", "logging.Logger", "logging.LoggerAdapter"),
    *("builtins.code", "builtins.NotImplementedType", "typing._Final", "typing.TypeVar"),
    *("builtins.method_descriptor", "builtins.wrapper_descriptor", "builtins.getset_descriptor"),
    *("builtins.member_descriptor", "builtins.classmethod_descriptor", "_struct.Struct"),
    *("_collections._tuplegetter", "collections._tuplegetter", "_ctypes.CFuncPtr"),
    *("builtins.sentinel", "guardgen.jit.cache.Cache"),
)(Trace.guard_identity)
