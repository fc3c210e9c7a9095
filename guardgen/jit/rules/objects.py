"""Instances: their identity, their class and their attributes."""

import struct
from collections.abc import Container, Iterator
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, TRUSTING
from guardgen.jit.registry import register
from guardgen.jit.rules.origin import can_be_patched, is_followed_class
from guardgen.jit.rules.reads import COMPUTED
from guardgen.members import ABSENT, class_member
from guardgen.spec.checks import NoAttr

_WORD = struct.calcsize("P")


@register(object)
def guard_instance(trace: Trace, base: type = object, skip: Container[str] = ()) -> bool:
    """Guard all that the value's class adds to `base`. False if that was done before.

    An object that only equals itself is pinned. One with an `__eq__` may be replaced by its like.
    """
    kind: Any = type(trace.value)
    if _has_hidden_state(kind, base) or _hides_its_dict(kind):
        _guard_opaque(trace)
        return False
    pin = trace.policy.objects and kind.__eq__ is object.__eq__
    if not trace.visit(pin):
        return False
    guard_class_of(trace, is_deep=can_be_patched(kind))
    guard_attributes(trace.under(trace.policy.but(arrays=True)) if pin else trace, skip)
    return True


def guard_class_of(trace: Trace, is_deep: bool = False) -> None:
    """The type, and what it defines if it is the user's own or `is_deep` asks for that."""
    trace.guard_type()
    kind = type(trace.value)
    is_new = not trace.builder.deduction.has_visited(kind)
    if is_new and (is_deep or is_followed_class(trace, kind)):
        trace.type().at(kind.__name__).under(ENVIRONMENT).guard()


def guard_additions(trace: Trace) -> None:
    """What a class of the user's own adds to a library's type, whose rule guards the rest."""
    kind = type(trace.value)
    own = [base for base in kind.__mro__ if is_followed_class(trace, base)]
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
        guard_namespace(trace, skip)


def guard_namespace(trace: Trace, skip: Container[str] = ()) -> None:
    namespace = trace.namespace()
    if not namespace.guard_keys():
        return namespace.guard()
    for name in [name for name in namespace.value if name not in skip]:
        namespace.item(name).at(f"{trace.path}.{name}").guard()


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


def _hides_its_dict(kind: type) -> bool:
    reader = class_member(kind, "__dict__")
    is_stock = reader is ABSENT or isinstance(reader, GetSetDescriptorType | MemberDescriptorType)
    return bool(kind.__dictoffset__) and not is_stock


def _guard_opaque(trace: Trace) -> None:
    if callable(trace.value) and "__wrapped__" in getattr(trace.value, "__dict__", ()):
        return guard_wrapper(trace)
    if not trace.policy.lenient and not trace.builder.deduction.is_guessing:
        raise trace.refusal(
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
                attribute.under(TRUSTING).guard()
        trace.builder.deduction.when(COMPUTED, lambda: namespace.guard_keys())
