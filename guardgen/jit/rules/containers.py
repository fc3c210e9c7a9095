"""Tuples, lists, dicts, sets and their like."""

import array
from collections import OrderedDict, defaultdict, deque
from functools import partial
from types import MemberDescriptorType
from typing import Any

from guardgen.guards.plain import is_plain, literal_for
from guardgen.guards.trace import CONTAINERS, container_base
from guardgen.jit import refusals
from guardgen.jit.builder import Trace
from guardgen.jit.reading import facts
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import Attributes
from guardgen.jit.rules.objects import guard_instance
from guardgen.runtime.parts import FROZEN_DICT
from guardgen.spec.checks import AnyOf, Check, Contains, Each, Equals, Lacks, Use
from guardgen.spec.model import Guard

_IMMUTABLE = (tuple, frozenset, *FROZEN_DICT)
_MOST_KEYS = 32
_MOST_FOREIGN = 1024  # items of a library's own table that are guarded one by one
_BASE_TYPE = 1 << 10  # which every class written in Python is


@register(*CONTAINERS)
def guard_container(trace: Trace) -> None:
    kind, base, policy = type(trace.value), container_base(trace.value), trace.policy
    if "n_fields" in vars(kind) and not kind.__flags__ & _BASE_TYPE:
        _guard_fields(trace)
    elif kind is not base:
        if not guard_instance(trace, base):
            return
    elif base not in _IMMUTABLE and not _is_collected(trace) and not _visit(trace):
        return
    trace = trace.under(policy.but(private=False))
    if base is defaultdict or base is deque:
        trace.guard_type()
        trace.attr("default_factory" if base is defaultdict else "maxlen").guard()
    elif kind is OrderedDict and not policy.private:
        Attributes(trace).guard_uses()
    _guard_uses(trace, base, policy.private)


def _visit(trace: Trace) -> bool:
    """A container whose aliases are not guarded is pinned on each way to it but the first."""
    deduction = trace.builder.deduction
    if not trace.policy.private and not trace.policy.foreign:
        return trace.visit()
    if not deduction.is_new((trace.source.text, trace.policy)):
        return False
    if not (is_new := trace.is_new()):
        trace.guard_identity()
    return is_new


def _guard_uses(trace: Trace, base: type, is_private: bool) -> None:
    """Code that only takes a length, or items by known keys, cannot see the rest."""
    builder, policy = trace.builder, trace.policy
    is_marked = trace.path in builder.options.marked or builder.options.marks_below(trace.path)
    is_tracked = base in (dict, defaultdict, OrderedDict, list, set) or type(trace.value) is tuple
    if (
        policy.whole
        or is_marked
        or not is_tracked
        or builder.deduction.knows(trace.value, facts.ESCAPED)
    ):
        return guard_items(trace)
    builder.deduction.signal(facts.OPEN)
    if not is_private:
        trace.guard_type()
    trace.on(facts.ESCAPED, lambda _: guard_items(trace))
    trace.on(facts.WHOLE, lambda _: guard_items(trace.under(policy.but(whole=True))))
    trace.on(facts.KEY, partial(_guard_key, trace))
    trace.on(facts.HAS, partial(_guard_presence, trace))
    trace.on(facts.LENGTH, lambda _: _guard_length(trace))


def _guard_key(trace: Trace, key: Any) -> None:
    builder, container = trace.builder, trace.value
    if not isinstance(container, dict):
        builder.settling.check_whole(container, trace.path, trace.policy.foreign)
        _guard_length(trace)
        is_there = type(key) is int and -len(container) <= key < len(container)
        is_there = is_there and builder.settling.is_state(
            container, key % len(container), _path(trace, key), trace.policy
        )
    elif not builder.settling.is_state(container, key, _path(trace, key), trace.policy):
        return
    elif not (is_there := key in container):
        _check_key(trace, key)
    if is_there:
        policy = trace.policy
        trace.item(key).under(policy if policy.items else policy.but(scalars=False)).guard_uses()


def _guard_presence(trace: Trace, key: Any) -> None:
    settling, path = trace.builder.settling, _path(trace, key)
    if not settling.is_overwritten(trace.value, key):
        settling.is_state(trace.value, (facts.HAS, key), path, trace.policy)
        _check_key(trace, key)


def _check_key(trace: Trace, key: Any) -> None:
    operand = literal_for(key) or trace.builder.extern(key, Use.VALUE, "key")
    trace.check((Contains if key in trace.value else Lacks)((operand,)))


def _guard_length(trace: Trace) -> None:
    trace.builder.settling.is_state(trace.value, (facts.LENGTH,), trace.path, trace.policy)
    trace.guard_length()


def _path(trace: Trace, key: Any) -> str:
    return f"{trace.path}[{trace.builder.constant(key).path}]"


def _guard_fields(trace: Trace) -> None:
    """A structure such as `time.struct_time` has more fields than items."""
    trace.guard_type()
    for name, member in vars(type(trace.value)).items():
        if type(member) is MemberDescriptorType:
            trace.attr(name).guard()


def guard_items(trace: Trace) -> None:
    """The type of a container and all that it holds, but not what it is identical to."""
    builder, policy, container = trace.builder, trace.policy, trace.value
    if trace.path in builder.options.dynamic_length:
        if not isinstance(container, tuple | list | set | frozenset | dict):
            raise trace.refusal("its type cannot have a dynamic length")
        return guard_any_length(trace)
    builder.settling.check_whole(container, trace.path, policy.foreign)
    is_pinned = policy.scalars and policy.items and not builder.options.marks_below(trace.path)
    if is_pinned and _is_flat(container) and not builder.settling.was_written(container):
        trace.guard_equal()
        return _guard_order(trace)
    base: Any = container_base(container)
    if (size := base.__len__(container)) > _MOST_FOREIGN and policy.foreign:
        trace.guard_identity()
        return trace.guard_length()
    if size > _MOST_KEYS and refusals.is_too_large(container, policy.scalars and policy.items):
        raise refusals.too_large(trace)
    trace.guard_type()
    inner = policy if policy.items else policy.but(scalars=False)
    pinned = policy.but(scalars=True, items=True)
    items = trace.guard_structure(lambda keys: keys.under(pinned).guard())
    keys = list(base.keys(container)) if isinstance(container, dict) else range(size)
    is_indexed = isinstance(container, dict | list)
    for place, item in enumerate(items):
        if not is_indexed or builder.settling.is_state(container, keys[place], item.path, policy):
            item.under(inner).guard()


def _guard_order(trace: Trace) -> None:
    """Equal sets may iterate in different orders."""
    if type(trace.value) in (set, frozenset) and len(trace.value) > 1:
        order = trace.apply(tuple)
        order.check(
            Equals(trace.builder.extern(order.value, Use.FROZEN, f"order of {trace.path}", True))
        )


def guard_any_length(trace: Trace) -> None:
    """Each item must be of a kind that one of the present items has."""
    loose = trace.policy.but(
        scalars=False, objects=False, arrays=False, baked=False, contents=False
    )
    trace.guard_type()
    with trace.builder.aside():
        items = trace.guard_structure(lambda keys: None)
        kinds = dict.fromkeys(_kind_of(item.under(loose)) for item in items)
    if kinds:
        trace.check(Each(next(iter(kinds)) if len(kinds) == 1 else (AnyOf(tuple(kinds)),)))
    else:
        trace.guard_length()


def _kind_of(item: Trace) -> tuple[Check, ...]:
    """The checks on the item itself: a type and a length, or an array's metadata."""
    with item.builder.aside():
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
        return len(value) > _MOST_KEYS and all(map(_is_ordered, value.items()))
    return kind in (tuple, list, set, frozenset) and all(map(_is_ordered, value))


def _is_ordered(value: Any) -> bool:
    """Whether it is plain, and has no set inside."""
    if type(value) is tuple:
        return all(map(_is_ordered, value))
    return type(value) is not frozenset and is_plain(value)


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
