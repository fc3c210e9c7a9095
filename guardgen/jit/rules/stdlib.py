"""Objects of the standard library whose state is not in their attributes."""

import contextlib
import contextvars
import enum
import threading
import weakref
from types import MemberDescriptorType
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.policy import TRUSTING
from guardgen.jit.reading import facts
from guardgen.jit.reading.origins import can_be_patched
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import (
    guard_additions,
    guard_class_of,
    guard_instance,
)


@register(threading.local)
def guard_thread_local(trace: Trace) -> None:
    """Its `__dict__` is that of the calling thread."""
    guard_instance(trace, threading.local)


@register(contextvars.ContextVar)
def guard_context_variable(trace: Trace) -> None:
    if trace.visit(pin=True):
        trace.under(trace.policy.but(arrays=True, baked=True)).apply(_held_by).at(
            trace.path
        ).guard()


def _held_by(variable: contextvars.ContextVar[Any]) -> tuple[Any, ...]:
    try:
        return (variable.get(),)
    except LookupError:
        return ()


@register(BaseException)
def guard_exception(trace: Trace) -> None:
    """A built-in one may have fields of its own, such as `errno`."""
    native = (base for base in type(trace.value).__mro__ if not can_be_patched(base))
    built_in = (base for base in native if base.__module__ == "builtins")
    base = max(built_in, key=lambda base: base.__basicsize__)
    if guard_instance(trace, base):
        trace.attr("args").guard()
        for each in base.__mro__[:-2]:
            for name, member in vars(each).items():
                if type(member) is MemberDescriptorType:
                    trace.attr(name).guard()
        trace.guard_if_named("__cause__", "__context__", "__traceback__")


@register(enum.Enum)
def guard_member(trace: Trace) -> None:
    trace.builder.reading.escape(trace.value)
    if not trace.policy.scalars:
        guard_class_of(trace)
    elif trace.visit(pin=True):
        guard_class_of(trace)
        trace.attr("_value_").guard()
        namespace = trace.under(trace.policy.but(arrays=True, baked=True)).attr("__dict__")
        for name in list(namespace.value):
            if not (name.startswith("_") and name.endswith("_")):  # those are `enum`'s own
                namespace.item(name).at(f"{trace.path}.{name}").guard()


@register(weakref.ref)
def guard_reference(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    trace.call().guard()


@register("builtins.lazy_import")
def guard_lazy_import(trace: Trace) -> None:
    """Code that reads the name replaces this. A compiler that runs no code may only look inside."""

    def guard_imported() -> None:
        with contextlib.suppress(ImportError):
            trace.attr("resolve").call().at(trace.path).guard()

    trace.guard_identity()
    trace.builder.deduction.signal(facts.OPEN)
    trace.builder.deduction.if_unwatched(guard_imported)


@register("string.templatelib.Template", "string.templatelib.Interpolation")
def guard_template(trace: Trace) -> None:
    trace.guard_type()
    for name in getattr(trace.value, "__match_args__", ("strings", "interpolations")):
        trace.attr(name).guard()


@register("logging.Logger", "logging.LoggerAdapter")
def guard_logger(trace: Trace) -> None:
    """Its level counts where code asks for it, and not where code only logs."""
    trace.guard_identity()
    trace.under(TRUSTING).guard_if_named("level", "disabled", "propagate", "extra", "logger")
    askers = ("isEnabledFor", "getEffectiveLevel")
    trace.builder.deduction.when(askers, lambda: trace.apply(_threshold).guard_equal())


def _threshold(logger: Any) -> tuple[object, ...]:
    return logger.getEffectiveLevel(), logger.manager.disable, getattr(logger, "disabled", None)


@register("_thread.lock", "_thread.RLock")
def guard_lock(trace: Trace) -> None:
    trace.guard_identity()
    if hasattr(trace.value, "locked"):
        trace.builder.deduction.when("locked", lambda: trace.attr("locked").call().guard())


register(
    *("builtins.code", "builtins.NotImplementedType", "typing._Final"),
    *("builtins.method_descriptor", "builtins.wrapper_descriptor", "builtins.getset_descriptor"),
    *("builtins.member_descriptor", "builtins.classmethod_descriptor", "_struct.Struct"),
    *("_collections._tuplegetter", "collections._tuplegetter", "_ctypes.CFuncPtr"),
    *("builtins.sentinel", "re.Match", "guardgen.jit.cache.Cache"),
)(Trace.guard_identity)
