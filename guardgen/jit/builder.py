"""A builder and traces that can also deduce guards, by the rule for each value's type."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from guardgen import guards
from guardgen.guards.builder import BaseBuilder
from guardgen.guards.clauses import Clause
from guardgen.guards.externs import Externs
from guardgen.jit.deduction import Deduction
from guardgen.jit.policy import ENVIRONMENT, Options, Policy
from guardgen.jit.registry import rule_for
from guardgen.spec.expression import Expression

_DEEPEST = 90  # reads in one source; a spec allows 100
_MOST_GUARDS = 50_000


class Trace(guards.Trace):
    """`policy` says how much of the value to pin. What is read from it inherits that."""

    __slots__ = ("policy",)
    builder: Builder
    policy: Policy

    def _like(self, source: Expression, value: Any, path: str, depth: int) -> Trace:
        trace = Trace(self.builder, source, value, path, depth)
        trace.policy = self.policy
        return trace

    def under(self, policy: Policy) -> Trace:
        trace = self.at(self.path)
        trace.policy = policy
        return trace

    def guard(self) -> None:
        """Deduce the guards that fit the value, and all that can be reached through it."""
        self.builder.deduction.run(self._apply_rule)

    def _apply_rule(self) -> None:
        builder = self.builder
        if self.depth > _DEEPEST:
            raise self.refusal("it is nested too deeply")
        if len(builder) > _MOST_GUARDS:
            raise self.refusal(f"the call needs more than {_MOST_GUARDS:,} guards")
        builder.deduction.paths_met.add(self.path)
        policy = builder.options.policy_at(self.path, self.policy)
        rule_for(type(self.value))(self if policy is self.policy else self.under(policy))

    def guard_if_named(self, *names: str) -> None:
        """In a rule: guard each of these attributes if followed code names it."""
        for name in names:
            self.builder.deduction.when(name, partial(self._guard_if_there, name))

    def _guard_if_there(self, name: str) -> None:
        if hasattr(self.value, name):
            self.attr(name).guard()

    def visit(self, pin: bool = False) -> bool:
        """Guard which other traces give this object, and with `pin` that it is this very one.

        False if its state is guarded already. A rule for a mutable type starts with this.
        """
        self.builder.deduction.place(self, pin)
        return self.is_new()

    def is_new(self) -> bool:
        """Whether the object's state has yet to be guarded under this policy."""
        return self.builder.deduction.is_new(self.value, self.policy)


class Builder(BaseBuilder[Trace]):
    """The guards for one call of a function, chosen by a tracer or deduced."""

    def __init__(
        self,
        fn: Callable[..., Any],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
        options: Options | None = None,
        pool: Externs | None = None,
    ) -> None:
        self.options, self.deduction = options or Options(), Deduction(self)
        self._marks: list[tuple[int, ...]] = []
        super().__init__(fn, args, kwargs, pool)
        for argument in self.arguments.values():
            argument.policy = self.options.for_arguments

    def _trace(self, source: Expression, value: Any) -> Trace:
        trace = Trace(self, source, value, source.text)
        trace.policy = ENVIRONMENT
        return trace

    def global_name(self, name: str, function: Trace | None = None) -> Trace:
        return super().global_name(name, function).under(ENVIRONMENT)

    def cell(self, name: str, function: Trace | None = None) -> Trace:
        return super().cell(name, function).under(ENVIRONMENT)

    def operation(self, expression: str, /, **operands: Any) -> Trace:
        return super().operation(expression, **operands).under(self.options.for_arguments)

    def guard_call(self) -> None:
        """Deduce guards for the arguments, the function, and all that they lead to."""
        self.deduction.run(*(root.guard for root in (*self.arguments.values(), self.function())))
        if self.options.also:
            self.options.also(self)
        for path in sorted(self.options.marked):
            if (root := re.split(r"[.\[]", path)[0]) not in self.deduction.paths_met:
                raise ValueError(f"`{path}` is marked, but the call reads nothing named {root!r}")

    def checkpoint(self) -> None:
        super().checkpoint()
        self._marks.append(self.deduction.mark())

    def rollback(self) -> None:
        super().rollback()
        self.deduction.rewind(self._marks.pop())

    def commit(self) -> None:
        super().commit()
        self._marks.pop()

    def __exit__(self, *error: object) -> None:
        vars(self.deduction).clear()
        super().__exit__(*error)

    def _recorded(self) -> list[Clause]:
        return [*super()._recorded(), *self.deduction.separations()]

    def _is_pinned(self, trace: Trace) -> bool:
        return self.deduction.is_pinned(trace)
