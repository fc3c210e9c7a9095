"""Modules, and the globals of functions: the names that code looks up in them."""

import inspect
from functools import partial
from types import ModuleType
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, FOREIGN
from guardgen.jit.reading import facts
from guardgen.jit.registry import register
from guardgen.jit.rules.namespaces import guard_matches, is_machinery, slot_of
from guardgen.jit.rules.objects import guard_class_of
from guardgen.jit.rules.scalars import guard_decimal_context
from guardgen.jit.rules.torch import guard_modes


@register(ModuleType)
def guard_module(trace: Trace) -> None:
    names, deduction = vars(trace.value), trace.builder.deduction
    is_followed = trace.builder.origins.is_followed(names.get("__name__"))
    trace = trace.under(ENVIRONMENT if is_followed else FOREIGN)
    if not trace.visit(pin=True):
        return

    def guard_name(name: str, escapes: bool = False, may_wait: bool = True) -> None:
        if name in names and not is_machinery(name):
            if slot_of(trace.attr("__dict__"), name, f"{trace.path}.{name}"):
                found = trace.attr(name)
                (found.guard if escapes else found.guard_uses)()
        elif _is_flag(trace.value, name):
            trace.attr(name).guard()
        elif may_wait and not is_followed:  # it may be imported lazily
            deduction.when(facts.COMPILED, partial(guard_name, name, True, may_wait=False))
        elif name not in names:
            slot_of(trace.attr("__dict__"), name, f"{trace.path}.{name}")
            if "__getattr__" in names:
                guard_name("__getattr__", escapes=True)

    def guard_pattern(pattern: str) -> None:
        if is_followed or pattern != "*":
            for name in guard_matches(trace.attr("__dict__"), pattern):
                deduction.guess(partial(guard_name, name, escapes=True))

    def guard_mentions(_: None) -> None:
        deduction.on_mention([names, vars(type(trace.value))], partial(guard_name, escapes=True))
        if is_followed:
            deduction.on(facts.UNKNOWN, facts.PROBE, partial(guard_name, escapes=True))
            deduction.on(facts.UNKNOWN, facts.PATTERN, guard_pattern)

    trace.on(facts.NAME, lambda name: None if name == "__dict__" else guard_name(name))
    trace.on(facts.PATTERN, guard_pattern)
    trace.on(facts.WHOLE, lambda _: guard_pattern("*"))
    trace.on(facts.ESCAPED, guard_mentions)
    guard_lookups(trace.attr("__dict__"), trace.path + ".")
    if type(trace.value) is not ModuleType:
        guard_class_of(trace)
    if names.get("__name__") == "torch":
        guard_modes(trace)
    elif names.get("__name__") == "decimal":
        guard_decimal_context(trace)


def guard_lookups(namespace: Trace, prefix: str) -> None:
    """What code reads from globals that it holds as a dict, as with `globals()[name]`."""
    deduction = namespace.builder.deduction
    if not deduction.is_new((id(namespace.value), guard_lookups)):
        return

    def guard_key(key: Any) -> None:
        is_name = type(key) is str and not is_machinery(key)
        if is_name and (found := slot_of(namespace, key, prefix + key)):
            found.guard()

    def guard_pattern(pattern: str) -> None:
        if not namespace.policy.foreign or pattern != "*":
            for name in guard_matches(namespace, pattern):
                deduction.guess(partial(guard_key, name))

    namespace.on(facts.KEY, guard_key)
    namespace.on(facts.HAS, guard_key)
    namespace.on(facts.PATTERN, guard_pattern)
    namespace.on(facts.ESCAPED, lambda _: guard_pattern("*"))


def _is_flag(module: ModuleType, name: str) -> bool:
    """Whether the module's class keeps it, as with `torch.backends.cudnn.benchmark`."""
    member = vars(type(module)).get(name)
    return inspect.isdatadescriptor(member) and not name.startswith("__") and hasattr(module, name)
