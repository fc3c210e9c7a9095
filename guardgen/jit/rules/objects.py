"""Instances: their identity, their class, and when all their attributes count."""

import struct
from collections.abc import Container
from functools import partial
from types import FunctionType
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.reading import facts
from guardgen.jit.reading.origins import can_be_patched
from guardgen.jit.reading.storage import hides_its_dict
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import Attributes, guard_attributes, slots_of
from guardgen.jit.rules.namespaces import is_lasting

_WORD = struct.calcsize("P")
_PLAIN_BASES = ("builtins", "abc", "typing")


@register(object)
def guard_instance(
    trace: Trace, base: type = object, skip: Container[str] = (), private: Container[str] = ()
) -> bool:
    """Guard what the value's class adds to `base`. False if that was done before.

    An object that only equals itself is pinned. One with an `__eq__` may be replaced by its like.
    """
    kind: Any = type(trace.value)
    if _has_hidden_state(kind, base) or hides_its_dict(kind):
        _guard_opaque(trace)
        return False
    policy, deduction = trace.policy, trace.builder.deduction
    pin = policy.objects and (kind.__eq__ is object.__eq__ or policy.foreign)
    if not trace.visit(pin):
        return False
    deduction.signal(facts.OPEN)
    guard_class_of(trace)
    inner = policy.but(arrays=pin or policy.arrays, baked=policy.objects or policy.baked)
    attributes = Attributes(trace.under(inner.but(private=False)), skip, private)
    attributes.guard_uses()
    if not policy.whole:
        trace.on(facts.WHOLE, lambda _: deduction.guess(trace.under(policy.but(whole=True)).guard))
        trace.on(facts.ESCAPED, lambda _: _guard_escaped(trace, attributes, pin))
    return True


def _guard_escaped(trace: Trace, attributes: Attributes, is_pinned: bool) -> None:
    """Guard it all wherever something that is neither read nor watched may look at it."""
    builder, deduction = trace.builder, trace.builder.deduction

    def guard_all() -> None:
        attributes.guard_all()
        deduction.note((id(type(trace.value)), facts.WHOLE, None))

    def guard_if_copied() -> None:
        if (watch := builder.settling.watch) and watch.has_run and not watch.has_met(trace.value):
            deduction.signal(facts.UNWATCHED)

    kind: Any = type(trace.value)
    if kind.__eq__ is not object.__eq__ and type(kind.__eq__) is not FunctionType:
        deduction.guess(attributes.guard_all)  # native code compares and prints it
    if trace.policy.foreign:
        return
    deduction.when(facts.EXPOSED, partial(deduction.note, (id(trace.value), facts.WHOLE, None)))
    if not is_pinned or has_callers(trace, kind):
        deduction.if_unwatched(guard_all)
        if trace.source.text in builder.arguments:
            deduction.when(facts.WATCHED, guard_if_copied)
    else:
        deduction.when(facts.LIBRARY, partial(deduction.if_unwatched, guard_all))


def has_callers(trace: Trace, kind: type) -> bool:
    """Whether the class has a library's code in it, which is not read."""
    bases = (base for base in kind.__mro__ if base.__module__ not in _PLAIN_BASES)
    return not all(map(trace.builder.origins.is_followed_class, bases))


def guard_class_of(trace: Trace) -> None:
    """The type, and those of its members that are used."""
    trace.guard_type()
    kind, builder = type(trace.value), trace.builder
    if not can_be_patched(kind):
        return
    if id(kind) not in builder.aliases.first:
        known_class(trace.type()).guard_uses()
    if trace.policy.whole:
        builder.deduction.note((id(kind), facts.WHOLE, None))
    trace.on(facts.ESCAPED, lambda _: builder.deduction.note((id(kind), facts.LENT, None)))


def known_class(trace: Trace) -> Trace:
    """A class that other guards have pinned. A library's needs no more, so it is a constant."""
    kind, builder = trace.value, trace.builder
    if is_lasting(kind) and not builder.origins.is_followed_class(kind):
        trace = builder.constant(kind, kind.__name__).under(trace.policy)
    return trace.at(kind.__name__)


def guard_additions(trace: Trace) -> None:
    """What a class of the user's own adds to a library's type, whose rule guards the rest."""
    kind = type(trace.value)
    own = [base for base in kind.__mro__ if trace.builder.origins.is_followed_class(base)]
    if own and trace.visit():
        trace.builder.reading.escape(trace.value)
        guard_class_of(trace)
        inherited = [name for name, slot in slots_of(kind) if slot.__objclass__ not in own]
        guard_attributes(trace, skip=inherited)


def _has_hidden_state(kind: type, base: type) -> bool:
    """Whether instances are larger than the base and their visible attributes account for."""
    words = len([*slots_of(kind)]) - len([*slots_of(base)])
    words += kind.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    words += kind.__dictoffset__ not in (0, -1) and not base.__dictoffset__
    grown = kind.__basicsize__ - base.__basicsize__
    return grown > words * _WORD or kind.__itemsize__ != base.__itemsize__


def _guard_opaque(trace: Trace) -> None:
    if callable(trace.value) and "__wrapped__" in getattr(trace.value, "__dict__", ()):
        guard_wrapper(trace)
    elif callable(trace.value) and type(trace.value).__name__ in _NATIVE_FUNCTIONS:
        trace.guard_identity()
    else:
        trace.guard_hidden()


_NATIVE_FUNCTIONS = ("cython_function_or_method", "fused_cython_function", "nb_func", "fortran")


def guard_wrapper(trace: Trace) -> bool:
    """A callable that stands for another, and whose own state is only a cache."""
    if is_new := trace.visit(pin=True):
        trace = trace.under(trace.policy.but(whole=False))
        trace.attr("__wrapped__").at(trace.path).guard()
        attributes = Attributes(trace.under(trace.policy.but(lenient=True)), skip=_OF_WRAPPERS)
        attributes.guard_uses()
    return is_new


_OF_WRAPPERS = ("cache", "cache_parameters", "__deepcopy__", "__reduce_ex__")
