"""Tuples, lists, dicts, sets and their like."""

import array
from collections import OrderedDict, defaultdict, deque
from types import MemberDescriptorType
from typing import Any

from guardgen.guards.plain import is_plain
from guardgen.guards.trace import CONTAINERS, container_base
from guardgen.jit.builder import Trace
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_instance, guard_namespace
from guardgen.jit.rules.reads import COMPUTED
from guardgen.spec.checks import AnyOf, Check, Each
from guardgen.spec.model import Guard

_MOST_KEYS = 32
_MOST_NAMES = 256
_BASE_TYPE = 1 << 10  # which every class written in Python is


@register(*CONTAINERS)
def guard_container(trace: Trace) -> None:
    kind, base = type(trace.value), container_base(trace.value)
    if "n_fields" in vars(kind) and not kind.__flags__ & _BASE_TYPE:
        _guard_fields(trace)
    elif kind is not base:
        if not guard_instance(trace, base):
            return
    elif base not in (tuple, frozenset) and not _is_collected(trace) and not trace.visit():
        return
    if base is defaultdict or base is deque:
        trace.guard_type()
        trace.attr("default_factory" if base is defaultdict else "maxlen").guard()
    elif kind is OrderedDict:
        guard_namespace(trace)
    guard_items(trace)


def _guard_fields(trace: Trace) -> None:
    """A structure such as `time.struct_time` has more fields than items."""
    trace.guard_type()
    for name, member in vars(type(trace.value)).items():
        if type(member) is MemberDescriptorType:
            trace.attr(name).guard()


def guard_items(trace: Trace) -> None:
    """The type of a container and all that it holds, but not what it is identical to."""
    options, policy = trace.builder.options, trace.policy
    if trace.path in options.dynamic_length:
        if not isinstance(trace.value, tuple | list | set | frozenset | dict):
            raise trace.refusal("its type cannot have a dynamic length")
        return guard_any_length(trace)
    trace.builder.deduction.when(COMPUTED, lambda: _mention_names(trace))
    is_pinned = policy.scalars and policy.items and not options.marks_below(trace.path)
    if is_pinned and _is_flat(trace.value):
        return trace.guard_equal()
    trace.guard_type()
    inner = policy if policy.items else policy.but(scalars=False)
    pinned = policy.but(scalars=True, items=True)
    for item in trace.guard_structure(lambda keys: keys.under(pinned).guard()):
        item.under(inner).guard()


def _mention_names(trace: Trace) -> None:
    """Code that uses `getattr` may take its names from this container's items or keys."""
    base: Any = container_base(trace.value)
    if base.__len__(trace.value) <= _MOST_NAMES:
        texts = [item for item in base.__iter__(trace.value) if type(item) is str]
        trace.builder.deduction.mention(sorted(filter(str.isidentifier, texts)))


def guard_any_length(trace: Trace) -> None:
    """Each item must be of a kind that one of the present items has."""
    loose = trace.policy.but(scalars=False, objects=False, arrays=False, contents=False)
    trace.guard_type()
    with trace.builder.deduction.aside():
        items = trace.guard_structure(lambda keys: None)
        kinds = dict.fromkeys(_kind_of(item.under(loose)) for item in items)
    if kinds:
        trace.check(Each(next(iter(kinds)) if len(kinds) == 1 else (AnyOf(tuple(kinds)),)))
    else:
        trace.guard_length()


def _kind_of(item: Trace) -> tuple[Check, ...]:
    """The checks on the item itself: a type and a length, or an array's metadata."""
    with item.builder.deduction.aside():
        item.guard()
        item.guard_type()
        guards = [clause for clause in item.builder.speculated() if isinstance(clause, Guard)]
    return tuple(check for guard in guards if guard.source == item.source for check in guard.checks)


def _is_collected(trace: Trace) -> bool:
    """Whether this is `**kwargs`, which each call makes anew."""
    return trace.source.text == trace.builder.keywords


def _is_flat(value: Any) -> bool:
    """Whether one `equals` says all that there is to say."""
    kind = type(value)
    if kind is dict:  # a small one is better guarded by its keys: a miss then names the item
        return len(value) > _MOST_KEYS and all(map(is_plain, value.items()))
    return kind in (tuple, list, set, frozenset) and all(map(is_plain, value))


@register("builtins.dict_keys", "builtins.dict_values", "builtins.dict_items")
def guard_view(trace: Trace) -> None:
    trace.guard_type()
    if trace.visit():
        trace.apply(tuple).at(trace.path).guard()


@register(slice)
def guard_slice(trace: Trace) -> None:
    if trace.policy.scalars and is_plain(trace.value):
        return trace.guard_equal()
    trace.guard_type()
    for name in ("start", "stop", "step"):
        trace.attr(name).guard()


@register(bytearray, array.array)
def guard_buffer(trace: Trace) -> None:
    if guard_instance(trace, bytearray if isinstance(trace.value, bytearray) else array.array):
        if isinstance(trace.value, array.array):
            trace.attr("typecode").guard_equal()
        trace.guard_length()
        if trace.policy.scalars and trace.policy.items:
            trace.apply(bytes).guard_equal()
