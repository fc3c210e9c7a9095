"""A builder and traces that can also deduce guards, by the rule for each value's type."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from guardgen import guards
from guardgen.guards.builder import BaseBuilder
from guardgen.guards.clauses import Clause
from guardgen.guards.externs import Externs
from guardgen.guards.plain import literal_for
from guardgen.jit import refusals
from guardgen.jit.aliasing import Aliases
from guardgen.jit.deduction import Deduction, Job
from guardgen.jit.policy import ENVIRONMENT, Options, Policy
from guardgen.jit.reading import facts
from guardgen.jit.reading.origins import Origins
from guardgen.jit.reading.static import Reading
from guardgen.jit.reading.storage import TABLES
from guardgen.jit.reading.watch import Watch
from guardgen.jit.registry import rule_for
from guardgen.jit.settling import Settling
from guardgen.spec.checks import Lacks
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

_BY_HAND = ENVIRONMENT.but(whole=True)  # a tracer's code is not read, so it may look at anything


class Trace(guards.Trace):
    """`policy` says how much of the value to pin. What is read from it inherits that."""

    __slots__ = ("policy",)
    builder: Builder
    policy: Policy

    def _like(self, source: Expression, value: Any, path: str, depth: int) -> Trace:
        trace = Trace(self.builder, source, value, path, depth)
        trace.policy = self.policy
        return trace

    def item(self, key: Any) -> Trace:
        """A torch module's child is known as its attribute."""
        found = super().item(key)
        owner, _, name = self.path.rpartition(".")
        return found.at(f"{owner}.{key}") if name in TABLES and type(key) is str else found

    def under(self, policy: Policy) -> Trace:
        trace = self._like(self.source, self.value, self.path, self.depth)
        trace.policy = policy
        return trace

    def guard(self) -> None:
        """Deduce the guards that fit the value, and what can be reached through it."""
        if not self.builder.deduction.is_running:
            return self.builder.deduce(self.guard)
        self.builder.reading.escape(self.value)
        self.guard_uses()

    def guard_uses(self) -> None:
        """In a rule, for a value that code only gets where it is tracked: guard what it reads."""
        builder, options = self.builder, self.builder.options
        builder.paths[self.source.text] = self.path
        policy = options.policy_at(self.path, self.policy) if options.marked else self.policy
        if id(self.value) in builder.settling.fresh:
            policy = policy.but(fresh=True)
        is_too_deep = self.depth > refusals.DEEPEST
        if self.path in options.opaque or (is_too_deep and builder.is_lenient(self)):
            return self.guard_identity()
        if is_too_deep:
            raise refusals.too_deep(self)
        if len(builder) > refusals.MOST_GUARDS:
            raise refusals.too_large(self, builder.paths.values())
        rule_for(type(self.value))(self if policy is self.policy else self.under(policy))

    def guard_hidden(self, why: str = "it has state that no guard can read") -> None:
        """In a rule: only the identity can be guarded, which may not be enough."""
        if not self.builder.is_lenient(self):
            self.builder.refused.append((self, why))
        self.guard_identity()

    def guard_absent(self, name: str) -> None:
        """In a rule: that a dict of names has not this one. All such make one check."""
        self.builder.absent[self.source, name] = None

    def on(self, kind: str, listener: Callable[[Any], object]) -> None:
        """In a rule: have the listener told of each fact of this kind about the value."""
        self.builder.deduction.on(self.value, kind, listener)

    def guard_if_named(self, *names: str) -> None:
        """In a rule: guard each of these attributes if code names it."""
        self.on(facts.NAME, lambda name: self._guard_if_there(name) if name in names else None)
        for name in names:
            self.builder.deduction.when(name, partial(self._guard_if_there, name))

    def _guard_if_there(self, name: str) -> None:
        try:
            found = self.attr(name)
        except (AttributeError, NameError):  # the latter from an annotation that is evaluated late
            return
        found.guard()

    def visit(self, pin: bool = False) -> bool:
        """Guard which other traces give this object, and with `pin` that it is this very one.

        False if its state is guarded already. A rule for a mutable type starts with this.
        """
        self.builder.aliases.place(self, pin)
        return self.is_new()

    def is_new(self) -> bool:
        """Whether the object's state has yet to be guarded under this policy."""
        return self.builder.deduction.is_new((id(self.value), self.policy), keep=self.value)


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
        self.options = options = options or Options()
        self.origins = Origins(fn, options.follow)
        self.deduction, self.aliases, self.settling = Deduction(), Aliases(), Settling()
        self.reading = Reading(self.deduction, self.origins, options.is_loose)
        self.paths: dict[str, str] = {}  # of each source that a rule was applied to
        self.roots: list[Mapping[str, Any]] = [sys.modules]  # where a marked path may start
        self.absent: dict[tuple[Expression, str], None] = {}
        self.refused: list[tuple[Trace, str]] = []
        self.passed: dict[int, Trace] = {}  # the arrays that compiled code gets on each call
        self.costly: dict[str, int] = {}  # the size in bytes of each large array that is compared
        self.last_clauses: dict[Callable[[Builder], Iterable[Clause]], None] = {}
        self.is_forgiving = False  # once it is too late to refuse the call
        self._marks: list[tuple[Any, ...]] = []
        self._is_compiling = False
        super().__init__(fn, args, kwargs, pool)
        for argument in self.arguments.values():
            argument.policy = options.for_arguments

    def _trace(self, source: Expression, value: Any) -> Trace:
        trace = Trace(self, source, value, source.text)
        trace.policy = _BY_HAND
        return trace

    def global_name(self, name: str, function: Trace | None = None) -> Trace:
        return super().global_name(name, function).under(_BY_HAND)

    def cell(self, name: str, function: Trace | None = None) -> Trace:
        return super().cell(name, function).under(_BY_HAND)

    def operation(self, expression: str, /, **operands: Any) -> Trace:
        return super().operation(expression, **operands).under(self.options.for_arguments)

    def guard_call(self) -> None:
        """Deduce guards for the arguments, the function, and all that its code may read."""
        self.begin_call()
        self.end_call(None)

    def begin_call(self) -> None:
        """Guard what reading the user's code shows. A compiler may run before `end_call`."""
        self._is_compiling = True
        self.deduce(self._guard_roots)
        if self.options.also:
            self.options.also(self)

    def _guard_roots(self) -> None:
        arguments = self.arguments
        self.reading.read_call(self.fn, {name: arguments[name].value for name in arguments})
        for root in (*arguments.values(), self.function()):
            root.under(root.policy.but(whole=False)).guard_uses()

    def end_call(self, watch: Watch | None) -> None:
        """Add what the watch saw the function do, and guess at whatever it did not see."""
        self._is_compiling = False
        if watch:
            self.settling.start(watch)
        self.deduce(partial(self._take_from, watch))
        for path in sorted(self.options.marked.difference(self.paths.values())):
            root = self.options.root_of(path)
            if not any(root in names for names in (self.arguments, *self.roots)):
                raise ValueError(f"`{path}` is marked, but the call reads nothing named {root!r}")

    def _take_from(self, watch: Watch | None) -> None:
        for fact in watch.by_compiler if watch else ():
            self.deduction.note(fact)
        self.reading.adopt(watch.records.values() if watch else ())
        self.deduction.signal(facts.WATCHED)
        if not watch or not watch.has_seen_all:
            self.deduction.signal(facts.UNWATCHED)

    def deduce(self, job: Job) -> None:
        """Do the job and all that follows from it. If that fails, none of its guards is kept."""
        self.checkpoint()
        try:
            self.deduction.run(job)
            if not self._is_compiling:
                if not self.deduction.has_signal(facts.WATCHED):
                    self.deduction.run(partial(self._take_from, None))
                self.deduction.run(partial(self.deduction.signal, facts.COMPILED))
            self._refuse()
        except BaseException:
            self.rollback()
            raise
        self.commit()

    def _refuse(self) -> None:
        """What the code assigns to may turn out to be no state at all, once it has been watched."""
        written = self.reading.written if self._is_compiling else ()
        if any(trace.path.rpartition(".")[2] not in written for trace, _ in self.refused):
            refused, self.refused = self.refused, []
            raise refusals.hidden_state(refused)

    def is_lenient(self, trace: Trace) -> bool:
        return trace.policy.lenient or self.deduction.is_guessing or self.is_forgiving

    @contextmanager
    def aside(self) -> Iterator[None]:
        """A speculation that is always rolled back, and whose later jobs are never done."""
        self.checkpoint()
        try:
            with self.deduction.aside():
                yield
        finally:
            self.rollback()

    def checkpoint(self) -> None:
        super().checkpoint()
        self._marks.append((self.deduction.mark(), [len(table) for table in self._tables()]))

    def rollback(self) -> None:
        super().rollback()
        mark, sizes = self._marks.pop()
        self.deduction.rewind(mark)
        for table, size in zip(self._tables(), sizes, strict=True):
            while len(table) > size:
                table.popitem()

    def commit(self) -> None:
        super().commit()
        self._marks.pop()

    def _tables(self) -> tuple[dict[Any, Any], ...]:
        return self.aliases.first, self.aliases.pinned, self.passed, self.absent

    def __exit__(self, *error: object) -> None:
        for part in (self.deduction, self.aliases, self.reading, self.settling):
            vars(part).clear()
        super().__exit__(*error)

    def recorded(self) -> list[Clause]:
        names: dict[Expression, list[Expression]] = {}
        for source, name in self.absent:
            names.setdefault(source, []).append(literal_for(name) or Expression.constant(name))
        lacks = [Guard(source, (Lacks(tuple(absent)),)) for source, absent in names.items()]
        last = [clause for make in self.last_clauses for clause in make(self)]
        return [*super().recorded(), *lacks, *self.aliases.separations(), *last]

    def _is_pinned(self, trace: Trace) -> bool:
        return id(trace.value) in self.aliases.pinned
