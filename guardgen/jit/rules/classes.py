"""Classes: their data, and each method that a call may reach."""

import abc
import contextlib
import inspect
from collections.abc import Iterator
from functools import partial, partialmethod
from types import FunctionType

from guardgen.guards.plain import is_plain
from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, TRUSTING
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_class_of
from guardgen.jit.rules.origin import can_be_patched, is_followed_class, is_unknown_library
from guardgen.jit.rules.patterns import matching
from guardgen.jit.rules.reads import ANYTHING, whole
from guardgen.jit.rules.scalars import guard_decimal_context
from guardgen.members import class_member

_METHODS = (FunctionType, staticmethod, classmethod, property)
_ENTRY_POINTS = ("forward", "construct")  # what calling a framework's layer runs
_PROTOCOLS = (  # what builtins and libraries call on an object that is passed to them
    *("keys", "items", "values", "get", "read", "readline", "readinto", "write", "flush", "close"),
    *("seek", "tell", "fileno", "send", "throw"),
)
_INTERNAL = ("__dict__", "__weakref__", "_abc_impl", "_value2member_map_")
_LIBRARY = "<library>"


def note_library(trace: Trace, module: object) -> None:
    """Code of this module is reached, and may be given any object."""
    if is_unknown_library(module):
        trace.builder.deduction.signal([_LIBRARY])


@register(type)
def guard_class(trace: Trace) -> None:
    kind, trace = trace.value, trace.under(ENVIRONMENT)
    deduction = trace.builder.deduction
    if kind.__module__ == "decimal":
        guard_decimal_context(trace)
    if isinstance(kind, abc.ABCMeta):
        deduction.when(whole(trace.path.rpartition(".")[2]), partial(_guard_registrations, trace))
    if is_followed_class(trace, kind):
        if trace.visit(pin=True):
            _guard_ancestry(trace)
            _guard_members(trace)
    elif trace.visit(pin=True):
        note_library(trace, kind.__module__)
        if can_be_patched(kind):
            deduction.mention(name for name in _ENTRY_POINTS if hasattr(kind, name))
            deduction.watch(partial(_guard_patchable, trace))


def _guard_registrations(trace: Trace) -> None:
    """`register` changes what `isinstance` says. The token counts its calls."""
    tests = whole("isinstance"), whole("issubclass")
    trace.builder.deduction.when(tests, lambda: trace.builder.call(abc.get_cache_token).guard())


def _guard_patchable(trace: Trace, name: str) -> None:
    """A library's class is trusted, but the user may put a method or a setting on it."""
    member = class_member(trace.value, name)
    is_setting = is_plain(member) or type(member) in (dict, list)
    if inspect.isfunction(member) or (is_setting and not name.startswith("_")):
        trace.attr(name).under(TRUSTING).guard()


def _guard_ancestry(trace: Trace) -> None:
    if is_followed_class(trace, type(trace.value)):
        guard_class_of(trace)
    ancestry = trace.attr("__mro__")
    ancestry.guard_length()
    for place in range(1, len(ancestry.value) - 1):
        ancestry.item(place).at(ancestry.value[place].__name__).guard()


def _guard_members(trace: Trace) -> None:
    """A method may be called by name, by an operator or by a library."""
    namespace, deduction = trace.attr("__dict__"), trace.builder.deduction
    namespace.guard_keys()
    has_callers = any(not is_followed_class(trace, base) for base in _relatives(trace.value))

    def member(name: str) -> Trace:
        return namespace.item(name).at(f"{trace.path}.{name}")

    def guard_name(name: str) -> None:
        value = namespace.value.get(name)
        if "*" in name:
            for match in matching(namespace.value, name):
                guard_name(match)
        elif name == "__subclasses__":
            trace.apply(type.__subclasses__).apply(tuple).guard()
        elif name in ("__name__", "__qualname__", "__annotations__"):
            with contextlib.suppress(NameError):  # from an annotation that is evaluated lazily
                trace.attr(name).under(TRUSTING).guard()
        elif name in namespace.value and (is_plain(value) or not _is_bookkeeping(name, value)):
            member(name).guard()
        elif name in namespace.value and name not in _INTERNAL:
            member(name).under(TRUSTING).guard()

    for name, value in list(namespace.value.items()):
        if _is_bookkeeping(name, value):
            continue
        if not isinstance(value, _METHODS):
            member(name).under(TRUSTING).guard()
        elif has_callers or name.startswith("__") or name in _PROTOCOLS:
            member(name).guard()
        else:
            guess = partial(deduction.guess, partial(guard_name, name))
            deduction.when((ANYTHING, _LIBRARY), guess)
    deduction.watch(guard_name)


@register("types.GenericAlias", "types.UnionType", "typing.Union", "typing._GenericAlias")
def guard_alias(trace: Trace) -> None:
    """`Box[int]` and `Box | None` lead to classes, which their text does not tell apart."""
    trace.guard_type()
    trace.guard_repr()
    for name in ("__origin__", "__args__", "__metadata__"):
        if hasattr(trace.value, name):
            trace.attr(name).under(TRUSTING).guard()


@register("typing.TypeVar")
def guard_type_variable(trace: Trace) -> None:
    trace.guard_identity()
    trace.under(TRUSTING).guard_if_named("__bound__", "__constraints__")


def _relatives(kind: type) -> Iterator[type]:
    """The classes, other than built-in ones, whose code may call this one's methods."""
    yield from (b for b in kind.__mro__ if b.__module__ not in ("builtins", "abc", "typing"))
    heirs: list[type] = type.__subclasses__(kind)
    for heir in heirs:
        yield from _relatives(heir)


def _is_bookkeeping(name: str, value: object) -> bool:
    """What Python, `abc`, `enum` or `dataclasses` keep in a class for themselves."""
    is_special = (name.startswith("_") and name.endswith("_")) or name == "_abc_impl"
    is_code = callable(value) or isinstance(value, (*_METHODS, partialmethod))
    return name.startswith("__annotate_") or (is_special and not is_code)
