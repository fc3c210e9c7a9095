"""Functions, methods and other callables, and all that their code reads."""

import contextlib
import dis
import functools
import importlib.util
import sys
import weakref
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, MethodWrapperType
from typing import NamedTuple

from guardgen.jit.forwarder import is_forwarder
from guardgen.jit.policy import ENVIRONMENT
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_attributes, guard_instance, guard_wrapper
from guardgen.jit.rules.origin import is_followed
from guardgen.jit.trace import Trace
from guardgen.spec.checks import Lacks
from guardgen.spec.expression import Expression

_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")


class _Reads(NamedTuple):
    globals: dict[str, None]
    attributes: dict[str, None]
    imports: dict[str, None]  # with a leading dot for each level of a relative one


_scanned: weakref.WeakKeyDictionary[CodeType, _Reads] = weakref.WeakKeyDictionary()


@register(FunctionType)
def guard_function(trace: Trace) -> None:
    """A library's function is trusted, but may have one of the user's in its closure."""
    function = trace.value
    is_own = is_followed(trace, function.__globals__.get("__name__"))
    pin = trace.policy.objects or not is_own
    trace = trace.under(ENVIRONMENT if is_own else ENVIRONMENT.but(lenient=True))
    if not pin:
        trace.guard_type()
    if not trace.visit(pin):
        return
    if is_own or trace.builder.is_constant(trace):
        _guard_definition(trace, pin)
    if is_own:
        trace.builder.deduction.later(functools.partial(_guard_reads, trace))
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


def _guard_own_defaults(defaults: Trace) -> None:
    """These are the signature's too. Their state is guarded when they are the arguments."""
    if isinstance(defaults.value, tuple):
        return defaults.guard_identity()
    defaults.guard_length()
    for name in defaults.value:
        defaults.item(name).guard_identity()


def _guard_reads(trace: Trace) -> None:
    builder, reads = trace.builder, _reads_of(trace.value.__code__)
    builder.deduction.mention(reads.attributes)
    for name in reads.globals:
        try:
            found = builder.global_name(name, trace)
        except NameError:
            continue
        if name not in trace.value.__globals__:
            found = found.under(ENVIRONMENT.but(lenient=True))
        found.guard()
    for name in reads.imports:
        with contextlib.suppress(ImportError):  # the function would raise it too
            package = trace.value.__globals__.get("__package__")
            _guard_import(trace, importlib.util.resolve_name(name, package))


def _guard_import(trace: Trace, name: str) -> None:
    modules = trace.builder.constant(sys.modules, "modules")
    for module in dict.fromkeys([name.partition(".")[0], name]):
        if module in sys.modules:
            modules.item(module).at(module).guard()
        else:
            modules.check(Lacks((Expression.constant(module),)))


def _reads_of(code: CodeType) -> _Reads:
    if code in _scanned:
        return _scanned[code]
    reads = _Reads({}, {}, {})
    for inner in _nested(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for place, step in enumerate(steps):
            if step.opname in _GLOBAL_READS:
                reads.globals[step.argval] = None
            elif step.opname in _ATTRIBUTE_READS:
                reads.attributes[step.argval] = None
            elif step.opname == "IMPORT_NAME":
                reads.imports["." * steps[place - 2].argval + step.argval] = None
        for constant in inner.co_consts:  # for `getattr` and class patterns
            for name in constant if isinstance(constant, tuple) else [constant]:
                if isinstance(name, str) and name.isidentifier():
                    reads.attributes[name] = None
    _scanned[code] = reads
    return reads


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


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
    owner = trace.value.__self__
    is_binding = (
        type(owner).__name__ == "PyCapsule" or type(owner).__module__ == "pybind11_builtins"
    )
    if owner is None or isinstance(owner, type(sys)) or is_binding:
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
    trace.attr("__func__").guard()


@register("builtins.instancemethod")
def guard_instance_method(trace: Trace) -> None:
    """What a class has for a specialised method. Its function is fixed, and slow to read."""
    trace.guard_identity()
    trace.builder.constant(trace.value.__func__, "method").at(trace.path).guard()


@register(property)
def guard_property(trace: Trace) -> None:
    trace.guard_type()
    for name in ("fget", "fset", "fdel"):
        trace.attr(name).guard()
