"""Classes: the members that a call looks up, or may."""

import abc
import inspect
import sys
from functools import cached_property, partial, partialmethod
from types import FunctionType
from typing import Any

from guardgen.guards.plain import is_plain
from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, FOREIGN, TRUSTING
from guardgen.jit.reading import facts
from guardgen.jit.reading.calls import ENTRY_POINTS
from guardgen.jit.reading.origins import can_be_patched, is_stranger
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import READ_NATIVELY
from guardgen.jit.rules.namespaces import home_of, is_lasting, matching, slot_of
from guardgen.jit.rules.objects import guard_class_of, has_callers, known_class
from guardgen.jit.rules.scalars import guard_decimal_context
from guardgen.members import ABSENT, class_member

_METHODS = (FunctionType, staticmethod, classmethod, property)
_PROTOCOLS = (  # what builtins and libraries call on an object that is passed to them
    *("keys", "items", "values", "get", "read", "readline", "readinto", "write", "flush", "close"),
    *("seek", "tell", "fileno", "send", "throw", *ENTRY_POINTS),
)
_MAKERS = ("__new__", "__init__", "__post_init__")
_LABELS = ("__name__", "__qualname__", "__annotations__")
_INTERNAL = ("__dict__", "__weakref__", "_abc_impl", "_value2member_map_")
_OWN = "own"  # a fact: a lookup comes to this class's own dict


@register(type)
def guard_class(trace: Trace) -> None:
    kind, builder = trace.value, trace.builder
    if kind.__module__ == "decimal":
        guard_decimal_context(trace)
    if not can_be_patched(kind):
        return trace.guard_identity()
    origins, is_met_in_library = builder.origins, trace.policy.foreign
    is_followed = (
        origins.is_followed(kind.__module__)
        if is_met_in_library
        else origins.is_followed_class(kind)
    )
    trace = trace.under(ENVIRONMENT if is_followed else FOREIGN)
    if trace.visit(pin=True):
        if isinstance(kind, abc.ABCMeta):
            test = partial(_guard_registrations, trace)
            trace.on(facts.CLASS_TEST, test)
            trace.on(
                facts.ESCAPED, lambda _: builder.deduction.on(facts.UNKNOWN, facts.CLASS_TEST, test)
            )
        _Members(trace, is_followed).guard_uses()


def _guard_registrations(trace: Trace, tested: type | None) -> None:
    """`register` changes what `isinstance` says. The token counts its calls, imports' included."""
    builder = trace.builder
    if tested is None or getattr(trace.value, "_is_protocol", False):  # it may not allow the test
        builder.deduction.when(facts.COMPILED, lambda: builder.call(abc.get_cache_token).guard())
    else:
        builder.call(type(trace.value).__subclasscheck__, trace, tested).guard_identity()


def _at_home(trace: Trace) -> Trace:
    """A library's class as its module has it, however it was reached."""
    kind: type = trace.value
    if not is_lasting(kind) or not (home := home_of(trace, vars(sys.modules[kind.__module__]))):
        return trace
    found = home.attr("__dict__").item(kind.__name__).at(f"{home.path}.{kind.__name__}")
    found.guard_identity()
    return found


class _Members:
    def __init__(self, trace: Trace, is_followed: bool) -> None:
        self._trace, self._is_followed = trace, is_followed
        self._kind, self._deduction = trace.value, trace.builder.deduction
        self._bases = [base for base in self._kind.__mro__ if can_be_patched(base)]

    @cached_property
    def _home(self) -> Trace:
        """Nothing is guarded of a library's class until something is looked up in it."""
        trace = self._trace if self._is_followed else _at_home(self._trace)
        ancestry = trace.attr("__mro__")
        if self._is_followed:
            ancestry.guard_length()
        else:
            ancestry.guard_equal()
            self._look_up("__getattribute__")
        for place, base in enumerate(ancestry.value[1:-1], 1):
            if self._is_followed:
                ancestry.item(place).at(base.__name__).guard_uses()
            elif can_be_patched(base):
                known_class(ancestry.item(place)).guard_uses()
        return trace

    @cached_property
    def _namespace(self) -> Trace:
        return self._home.attr("__dict__")

    def guard_uses(self) -> None:
        trace, deduction = self._trace, self._deduction
        if can_be_patched(type(self._kind)):
            guard_class_of(self._home)
        trace.on(_OWN, self._guard_own)
        trace.on(facts.NAME, self._look_up)
        trace.on(facts.INHERITED, partial(self._look_up, stops=False))
        trace.on(facts.PATTERN, lambda pattern: deduction.guess(partial(self._survey, pattern)))
        trace.on(facts.ESCAPED, lambda _: self._guard_escaped())
        trace.on(facts.LENT, lambda _: self._guard_lent())
        trace.on(facts.WHOLE, lambda _: deduction.if_unwatched(self._guard_all))
        deduction.on_mention(map(vars, self._kind.__mro__), self._lose)
        deduction.on(facts.UNKNOWN, facts.RAN, self._guard_watched)
        if self._is_followed:
            deduction.when(facts.COMPILED, self._namespace.guard_keys)  # `copy` adds one
            trace.under(TRUSTING).guard_if_named(*_LABELS)
            deduction.when("__subclasses__", lambda: trace.apply(_heirs).guard())
            for name in vars(self._kind):
                if name.startswith("__torch_"):  # these run beneath a tracer, out of sight
                    self._lose(name)
        else:
            deduction.signal(facts.OPEN)
            if is_stranger(self._kind.__module__):
                deduction.signal(facts.STRANGER)

    def _look_up(self, name: str, stops: bool = True, escapes: bool = False) -> None:
        for base in self._kind.__mro__:
            self._deduction.note((id(base), _OWN, (name, escapes)))
            if stops and name in vars(base):
                break

    def _lose(self, name: str) -> None:
        """The member may be got where it is not tracked."""
        self._look_up(name, escapes=True)

    def _guard_own(self, lookup: tuple[str, bool]) -> None:
        name, escapes = lookup
        if name in _INTERNAL:
            return
        if found := slot_of(self._namespace, name, f"{self._home.path}.{name}", self._kind):
            if self._is_followed and _is_bookkeeping(name, found.value):
                found = found.under(TRUSTING)
            (found.guard if escapes else found.guard_uses)()

    def _guard_watched(self, count: int) -> None:
        """The methods that ran, whoever called them."""
        watched = self._trace.builder.reading.watched
        for base in self._bases if count else ():
            for name, member in list(vars(base).items()):
                if not watched.isdisjoint(map(id, _codes_of(member))):
                    self._look_up(name)

    def _guard_escaped(self) -> None:
        """The class itself may be called, and what that makes may go anywhere."""
        if self._is_followed:
            for name in _MAKERS:
                self._lose(name)
            self._deduction.note((id(self._kind), facts.WHOLE, None))

    def _guard_lent(self) -> None:
        """An instance has escaped."""
        deduction = self._deduction
        deduction.on(facts.UNKNOWN, facts.PROBE, self._lose)
        deduction.if_unwatched(self._guard_implicit)
        for name in READ_NATIVELY if self._is_followed else ():
            if any(name in vars(base) for base in self._bases):
                self._lose(name)
        if self._is_followed:
            deduction.on(facts.UNKNOWN, facts.PATTERN, lambda p: deduction.note(self._pattern(p)))

    def _pattern(self, pattern: str) -> facts.Fact:
        return id(self._kind), facts.PATTERN, pattern

    def _guard_implicit(self) -> None:
        """What may be called though no code that is read names it."""
        origins = self._trace.builder.origins
        for base in self._bases:
            is_followed = origins.is_followed_class(base)
            for name, member in list(vars(base).items()):
                is_special = name.startswith("__") and name not in _MAKERS and is_followed
                if (is_special or name in _PROTOCOLS) and not _is_bookkeeping(name, member):
                    self._look_up(name, stops=not is_followed, escapes=True)
        if not self._is_followed and class_member(self._kind, "__call__") is not ABSENT:
            self._lose("__call__")

    def _guard_all(self) -> None:
        """Its data, and its methods too if a library's code may call any of them."""
        self._guard_implicit()
        for base in filter(self._trace.builder.origins.is_followed_class, self._bases):
            for name, member in list(vars(base).items()):
                if _is_bookkeeping(name, member) or name in _MAKERS:
                    continue
                lose = partial(self._look_up, name, stops=False, escapes=True)
                if not isinstance(member, _METHODS) or has_callers(self._trace, self._kind):
                    lose()
                else:
                    self._deduction.when(facts.STRANGER, partial(self._deduction.guess, lose))

    def _survey(self, pattern: str) -> None:
        """Of a library's class, only the methods that run can matter, and its plain settings."""
        origins = self._trace.builder.origins
        for base in self._bases:
            members = vars(base)
            for name in matching(members, pattern):
                is_setting = is_plain(members[name]) and not name.startswith("__")
                if origins.is_followed_class(base) or is_setting or pattern != "*":
                    self._lose(name)


def _heirs(kind: type) -> tuple[type, ...]:
    return tuple(type.__subclasses__(kind))


def _codes_of(member: Any) -> list[Any]:
    """Beneath any decorators, since all the methods that one wraps share its code."""
    kind = type(member)
    if kind is staticmethod or kind is classmethod:
        return _codes_of(member.__func__)
    if kind is property:
        return [*_codes_of(member.fget), *_codes_of(member.fset)]
    if kind is not FunctionType:
        return []
    inner = inspect.unwrap(member) if vars(member) else member
    return [getattr(inner, "__code__", member.__code__)]


@register("types.GenericAlias", "types.UnionType", "typing.Union", "typing._GenericAlias")
def guard_alias(trace: Trace) -> None:
    """`Box[int]` and `Box | None` lead to classes, which their text does not tell apart."""
    if trace.policy.foreign:
        return trace.guard_identity()
    trace.guard_type()
    trace.guard_repr()
    for name in ("__origin__", "__args__", "__metadata__"):
        if hasattr(trace.value, name):
            trace.attr(name).under(TRUSTING).guard()


@register("typing.TypeVar", "typing.ParamSpec", "typing.TypeVarTuple", "typing.TypeAliasType")
def guard_type_variable(trace: Trace) -> None:
    """And the alias that a `type` statement makes, which may refer to itself."""
    if trace.visit(pin=True):
        parts = ("__bound__", "__constraints__", "__default__", "__value__")
        trace.under(TRUSTING).guard_if_named(*parts)


def _is_bookkeeping(name: str, value: object) -> bool:
    """What Python, `abc`, `enum` or `dataclasses` keep in a class for themselves."""
    is_special = (name.startswith("_") and name.endswith("_")) or name == "_abc_impl"
    is_code = callable(value) or isinstance(value, (*_METHODS, partialmethod))
    return name.startswith("__annotate_") or (is_special and not is_code)
