"""Modules and classes, of which code reads the attributes that it names."""

from collections.abc import Iterator
from functools import partialmethod
from types import FunctionType, ModuleType

from guardgen.jit.plain import is_plain
from guardgen.jit.policy import ENVIRONMENT
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_class_of, guard_keys
from guardgen.jit.rules.origin import is_followed
from guardgen.jit.rules.reads import guard_matches, matching
from guardgen.jit.rules.scalars import guard_decimal_context
from guardgen.jit.rules.torch import guard_modes
from guardgen.jit.trace import Trace
from guardgen.spec.checks import Lacks
from guardgen.spec.expression import Expression

_METHODS = (FunctionType, staticmethod, classmethod, property)
_PROTOCOLS = (  # what builtins and libraries call on an object that is passed to them
    *("keys", "items", "values", "get", "read", "readline", "readinto", "write", "flush", "close"),
    *("seek", "tell", "send", "throw"),
)
_INTERNAL = ("__dict__", "__weakref__", "_abc_impl", "_value2member_map_")
_TRUSTING = ENVIRONMENT.but(lenient=True)


@register(ModuleType)
def guard_module(trace: Trace) -> None:
    names = vars(trace.value)
    is_own = is_followed(trace, names.get("__name__"))
    trace = trace.under(ENVIRONMENT if is_own else _TRUSTING)

    def guard_name(name: str) -> None:
        if "*" in name:
            for match in guard_matches(trace.attr("__dict__"), name) if is_own else ():
                guard_name(match)
        elif name in names and name not in ("__builtins__", "__spec__", "__loader__"):
            trace.attr(name).guard()
        elif name not in names and is_own:
            trace.attr("__dict__").check(Lacks((Expression.constant(name),)))

    if trace.visit(pin=True):
        trace.builder.deduction.watch(guard_name)
        if type(trace.value) is not ModuleType:
            guard_class_of(trace)
        if is_own and "__getattr__" in names:
            guard_name("__getattr__")
        if names.get("__name__") == "torch":
            guard_modes(trace)
        elif names.get("__name__") == "decimal":
            guard_decimal_context(trace)


@register(type)
def guard_class(trace: Trace) -> None:
    """Its data, and each method that may be called: by name, by an operator or by a library."""
    kind, trace = trace.value, trace.under(ENVIRONMENT)
    if kind.__module__ == "decimal":
        guard_decimal_context(trace)
    if not trace.visit(pin=True) or not is_followed(trace, kind.__module__):
        return
    if is_followed(trace, type(kind).__module__):
        guard_class_of(trace)
    namespace = trace.attr("__dict__")
    guard_keys(namespace)
    ancestry = trace.attr("__mro__")
    ancestry.guard_length()
    for place in range(1, len(ancestry.value) - 1):
        ancestry.item(place).at(ancestry.value[place].__name__).guard()
    has_callers = any(not is_followed(trace, base.__module__) for base in _relatives(kind))

    def member(name: str) -> Trace:
        return namespace.item(name).at(f"{trace.path}.{name}")

    def guard_name(name: str) -> None:
        value = namespace.value.get(name)
        if "*" in name:
            for match in matching(namespace.value, name):
                guard_name(match)
        elif name == "__subclasses__":
            trace.apply(type.__subclasses__).apply(tuple).guard()
        elif name in ("__name__", "__qualname__"):
            trace.attr(name).guard()
        elif name in namespace.value and (is_plain(value) or not _is_bookkeeping(name, value)):
            member(name).guard()
        elif name in namespace.value and name not in _INTERNAL:
            member(name).under(_TRUSTING).guard()

    for name, value in list(namespace.value.items()):
        if _is_bookkeeping(name, value):
            continue
        if not isinstance(value, _METHODS):
            member(name).under(_TRUSTING).guard()
        elif has_callers or name.startswith("__") or name in _PROTOCOLS:
            member(name).guard()
    trace.builder.deduction.watch(guard_name)


@register("types.GenericAlias", "types.UnionType", "typing.Union", "typing._GenericAlias")
def guard_alias(trace: Trace) -> None:
    """`Box[int]` and `Box | None` lead to classes, which their text does not tell apart."""
    trace.guard_type()
    trace.guard_repr()
    for name in ("__origin__", "__args__", "__metadata__"):
        if hasattr(trace.value, name):
            trace.attr(name).under(_TRUSTING).guard()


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
