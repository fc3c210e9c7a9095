"""Functions, methods and other callables, and all that their code reads."""

import contextlib
import functools
import importlib.util
import sys
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType

from guardgen.jit.builder import Trace
from guardgen.jit.forwarder import is_forwarder
from guardgen.jit.policy import ENVIRONMENT, TRUSTING
from guardgen.jit.registry import register
from guardgen.jit.rules.ambient import guard_ambient
from guardgen.jit.rules.classes import note_library
from guardgen.jit.rules.objects import (
    guard_additions,
    guard_attributes,
    guard_instance,
    guard_wrapper,
)
from guardgen.jit.rules.origin import is_followed
from guardgen.jit.rules.patterns import guard_matches, is_machinery
from guardgen.jit.rules.reads import ANYTHING, COMPUTED, reads_of, whole
from guardgen.spec.checks import Lacks
from guardgen.spec.expression import Expression

_LABELS = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__annotations__"),
    *("__defaults__", "__kwdefaults__"),
)


@register(FunctionType)
def guard_function(trace: Trace) -> None:
    """A library's function is trusted, but may have one of the user's in its closure."""
    function = trace.value
    module = function.__globals__.get("__name__")
    is_own = is_followed(trace, module)
    pin = trace.policy.objects or not is_own
    trace = trace.under(ENVIRONMENT if is_own else TRUSTING)
    if not pin:
        trace.guard_type()
    if not trace.visit(pin):
        return
    if is_own or trace.builder.is_constant(trace):
        _guard_definition(trace, pin)
    if is_own:
        trace.builder.deduction.later(functools.partial(_guard_reads, trace))
        for label in _LABELS:
            trace.builder.deduction.when(label, functools.partial(_guard_label, trace, label))
    else:
        guard_ambient(trace)
        note_library(trace, module)
    for place, name in enumerate(function.__code__.co_freevars):
        cell = trace.attr("__closure__").item(place)
        if _is_assigned(cell.value):
            trace.builder.cell(name, trace).under(trace.policy).guard()
        else:
            cell.apply(_is_assigned).guard_identity()


def _guard_definition(trace: Trace, is_pinned: bool) -> None:
    """Where the function is the one under capture, what it lacks cannot matter to this call."""
    trace.attr("__code__").guard_identity()
    is_root = trace.builder.is_constant(trace)
    for name in ("__defaults__", "__kwdefaults__"):
        defaults = trace.attr(name)
        if is_root and defaults.value is not None:
            _guard_own_defaults(defaults)
        elif not is_root and (defaults.value is not None or not is_pinned):
            defaults.guard()
    if not is_root or vars(trace.value):
        guard_attributes(trace)
    else:
        trace.builder.deduction.when(COMPUTED, lambda: guard_attributes(trace))


def _guard_label(function: Trace, label: str) -> None:
    with contextlib.suppress(NameError):  # from an annotation that is evaluated lazily
        function.attr(label).under(TRUSTING).guard()


def _guard_own_defaults(defaults: Trace) -> None:
    """These are the signature's too. Their state is guarded when they are the arguments."""
    if isinstance(defaults.value, tuple):
        return defaults.guard_identity()
    defaults.guard_length()
    for name in defaults.value:
        defaults.item(name).guard_identity()


def _guard_reads(trace: Trace) -> None:
    builder, reads = trace.builder, reads_of(trace.value.__code__)
    builder.deduction.mention(reads.attributes)
    builder.deduction.signal(reads.signals)
    for name in reads.globals:
        try:
            found = builder.global_name(name, trace)
        except NameError:
            continue
        if name not in trace.value.__globals__:
            found = found.under(TRUSTING)
        found.guard()
    for name in reads.imports:
        with contextlib.suppress(ImportError):  # the function would raise it too
            package = trace.value.__globals__.get("__package__")
            _guard_import(trace, importlib.util.resolve_name(name, package))
    if reads.looks_up_any_global:
        builder.deduction.guess(lambda: _guard_possible_global(trace, "*"))
    if reads.looks_up_globals:
        builder.deduction.watch(functools.partial(_guard_possible_global, trace))
    if reads.looks_up_modules:
        builder.deduction.watch(functools.partial(_guard_possible_import, trace))


def _guard_possible_global(function: Trace, mentioned: str) -> None:
    """It may be the name of something else, so hidden state is no error."""
    namespace = function.attr("__globals__")
    for name in guard_matches(namespace, mentioned) if "*" in mentioned else [mentioned]:
        if not is_machinery(name):
            with contextlib.suppress(NameError):
                found = function.builder.global_name(name, function)
                found.under(TRUSTING).guard()


def _guard_possible_import(function: Trace, name: str) -> None:
    if name in sys.modules:
        _guard_import(function, name)


def _guard_import(trace: Trace, name: str) -> None:
    modules = trace.builder.constant(sys.modules, "modules")
    if ANYTHING in reads_of(trace.value.__code__).signals:  # under whatever name it is imported
        trace.builder.deduction.signal([whole(name.rpartition(".")[2])])
    for module in dict.fromkeys([name.partition(".")[0], name]):
        if module in sys.modules:
            modules.item(module).at(module).guard()
        else:
            modules.check(Lacks((Expression.constant(module),)))


def _is_assigned(cell: object) -> bool:
    try:
        return hasattr(cell, "cell_contents")
    except ValueError:
        return False


@register(MethodType)
def guard_method(trace: Trace) -> None:
    """Each read of a method makes a new object, so its identity means nothing."""
    trace.guard_type()
    trace.attr("__func__").guard()
    trace.attr("__self__").guard()


@register(BuiltinFunctionType, MethodWrapperType)
def guard_builtin(trace: Trace) -> None:
    guard_ambient(trace)
    owner = trace.value.__self__
    is_binding = (
        type(owner).__name__ == "PyCapsule" or type(owner).__module__ == "pybind11_builtins"
    )
    is_of_module = isinstance(owner, type(sys)) and trace.value.__name__ not in dir(type(owner))
    if owner is None or is_of_module or is_binding:
        return trace.guard_identity()
    trace.guard_type()
    trace.attr("__qualname__").guard_equal()
    trace.attr("__self__").guard()


@register(functools.partial)
def guard_partial(trace: Trace) -> None:
    if is_forwarder(trace.value):
        return guard_wrapper(trace)
    if guard_instance(trace, functools.partial):
        for name in ("func", "args", "keywords"):
            trace.attr(name).guard()


@register(staticmethod, classmethod)
def guard_method_maker(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    trace.attr("__func__").guard()


@register("builtins.instancemethod")
def guard_instance_method(trace: Trace) -> None:
    """What a class has for a specialised method. Its function is fixed, and slow to read."""
    trace.guard_identity()
    trace.builder.constant(trace.value.__func__, "method").at(trace.path).guard()


@register(property)
def guard_property(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    for name in ("fget", "fset", "fdel"):
        trace.attr(name).guard()
