"""Methods, builtins, partials and properties: the functions and objects that they hold."""

import functools
import sys
from types import BuiltinFunctionType, MethodType, MethodWrapperType

from guardgen.jit.builder import Trace
from guardgen.jit.forwarder import is_forwarder
from guardgen.jit.reading import facts
from guardgen.jit.reading.origins import is_stranger
from guardgen.jit.registry import register
from guardgen.jit.rules.ambient import guard_ambient
from guardgen.jit.rules.objects import guard_additions, guard_instance, guard_wrapper


@register(MethodType)
def guard_method(trace: Trace) -> None:
    """Each read of a method makes a new object, so its identity means nothing."""
    trace.guard_type()
    trace.attr("__func__").guard_uses()
    owner = trace.attr("__self__")
    is_root = trace.builder.is_constant(trace)
    (owner.at("self") if is_root else owner).guard_uses()


@register(BuiltinFunctionType, MethodWrapperType)
def guard_builtin(trace: Trace) -> None:
    guard_ambient(trace)
    owner = trace.value.__self__
    is_binding = (
        type(owner).__name__ == "PyCapsule" or type(owner).__module__ == "pybind11_builtins"
    )
    is_of_module = isinstance(owner, type(sys)) and trace.value.__name__ not in dir(type(owner))
    if owner is None or is_of_module or is_binding:
        if is_stranger(trace.value.__module__):
            trace.builder.deduction.signal(facts.LIBRARY)
            trace.builder.deduction.signal(facts.STRANGER)
        return trace.guard_identity()
    trace.guard_type()
    trace.attr("__qualname__").guard_equal()
    trace.attr("__self__").guard()


@register(functools.partial)
def guard_partial(trace: Trace) -> None:
    if is_forwarder(trace.value):
        return _guard_specialised(trace)
    if guard_instance(trace, functools.partial):
        for name in ("func", "args", "keywords"):
            trace.attr(name).guard()


def _guard_specialised(trace: Trace) -> None:
    """Its function does not run on a hit, so what its own entries saw stands in for a watch."""
    builder = trace.builder
    if guard_wrapper(trace):
        builder.deduction.signal(facts.OPEN)
        builder.deduction.on(facts.UNKNOWN, facts.RAN, lambda _: _recall_entries(trace))


def _recall_entries(trace: Trace) -> None:
    builder = trace.builder
    if trace.value.__wrapped__ is not builder.fn:
        for guards in trace.value.cache.entries:
            builder.reading.adopt(guards.origin.records)
        builder.deduction.signal(facts.UNWATCHED)


@register(staticmethod, classmethod)
def guard_method_maker(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    trace.attr("__func__").guard_uses()


@register("builtins.instancemethod")
def guard_instance_method(trace: Trace) -> None:
    """What a class has for a specialised method. Its function is fixed, and slow to read."""
    trace.guard_identity()
    trace.builder.constant(trace.value.__func__, "method").at(trace.path).under(
        trace.policy
    ).guard()


@register(property)
def guard_property(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    for name in ("fget", "fset", "fdel"):
        trace.attr(name).guard_uses()
