"""The walk over everything that a value leads to. The rules say what to do at each step."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from guardgen.guards.builder import BaseBuilder
from guardgen.guards.clauses import Clause
from guardgen.guards.trace import Trace
from guardgen.jit.policy import Policy
from guardgen.spec.checks import Use
from guardgen.spec.expression import Expression

_FEW = 4

_Job = Callable[[], object]


class Deduction:
    """Its tables only grow, so a speculation is undone by cutting them back."""

    def __init__(self, builder: BaseBuilder[Any]) -> None:
        self._builder = builder
        self._first: dict[int, Trace] = {}  # by the id of a mutable object
        self._pinned: dict[int, None] = {}
        self._visited: dict[tuple[int, Policy], None] = {}
        self._mentioned: dict[str, None] = {}
        self._watchers: dict[Callable[[str], object], None] = {}
        self._signals: dict[str, None] = {}
        self._waiting: dict[tuple[frozenset[str], _Job], None] = {}
        self._jobs: deque[_Job] | None = None
        self._guesses: deque[_Job] = deque()
        self.is_guessing = False
        self.paths_met: set[str] = set()

    def run(self, *jobs: _Job) -> None:
        """Do these, and all that they put off. If one fails, no guard of theirs is kept."""
        if self._jobs is not None:
            for job in jobs:
                job()
            return
        self._jobs = deque(jobs)
        self._builder.checkpoint()
        try:
            while queue := self._jobs or self._guesses:
                self.is_guessing |= queue is self._guesses
                queue.popleft()()
        except BaseException:
            self._builder.rollback()
            raise
        else:
            self._builder.commit()
        finally:
            self._jobs, self._guesses, self.is_guessing = None, deque(), False

    @contextmanager
    def aside(self) -> Iterator[None]:
        """A speculation that is always rolled back, and whose `later` jobs are never done."""
        queues, self._jobs, self._guesses = (self._jobs, self._guesses), deque(), deque()
        self._builder.checkpoint()
        try:
            yield
        finally:
            self._builder.rollback()
            self._jobs, self._guesses = queues

    def later(self, job: _Job) -> None:
        """Do this before the walk ends, but not on top of the present stack."""
        assert self._jobs is not None
        self._jobs.append(job)

    def guess(self, job: _Job) -> None:
        """Guard what code only might read, after all else. Hidden state is then no error."""
        self._guesses.append(job)

    def mention(self, names: Iterable[str]) -> None:
        """Note names that followed code may look up on any module or class. `*` is any text."""
        new = dict.fromkeys(name for name in names if name not in self._mentioned)
        self._mentioned |= new
        for name in new:
            for watcher in self._watchers:
                self.later(partial(watcher, name))
        self.signal(new)

    def signal(self, facts: Iterable[str]) -> None:
        """Note what followed code does, for `when` alone."""
        if new := dict.fromkeys(fact for fact in facts if fact not in self._signals):
            self._signals |= new
            for awaited, job in self._waiting:
                if not awaited.isdisjoint(new):
                    self.later(job)

    def when(self, names: str | Collection[str], job: _Job) -> None:
        """Do this if one of the names is mentioned or signalled, before now or after."""
        awaited = frozenset([names] if isinstance(names, str) else names)
        if self._signals.keys().isdisjoint(awaited):
            self._waiting[awaited, job] = None
        else:
            self.later(job)

    def watch(self, watcher: Callable[[str], object]) -> None:
        """Have the watcher called with each name that is mentioned, before now or after."""
        self._watchers[watcher] = None
        for name in self._mentioned:
            self.later(partial(watcher, name))

    def place(self, trace: Trace, pin: bool) -> None:
        key = id(trace.value)
        first = self._first.setdefault(key, trace)
        if first.source != trace.source and key not in self._pinned:
            same = ast.Compare(trace.source.tree, [ast.Is()], [first.source.tree])
            self._builder.add(Expression.from_tree(same))
        if pin or key in self._pinned:
            self._pinned[key] = None
            trace.guard_identity()

    def is_new(self, value: Any, policy: Policy) -> bool:
        """Whether the object's state has yet to be guarded under this policy."""
        key = (id(value), policy)
        is_new = key not in self._visited
        self._visited[key] = None
        return is_new

    def is_pinned(self, trace: Trace) -> bool:
        return id(trace.value) in self._pinned

    def has_visited(self, value: Any) -> bool:
        return id(value) in self._first

    def sources(self) -> dict[int, Expression]:
        """By its id, the source under which each mutable object's state is guarded."""
        return {key: trace.source for key, trace in self._first.items()}

    def separations(self) -> Iterator[Clause]:
        """What keeps different objects different. Only those of one type could become the same."""
        by_type: dict[int, tuple[list[Trace], list[Trace]]] = {}
        for key, trace in self._first.items():
            by_type.setdefault(id(type(trace.value)), ([], []))[key in self._pinned].append(trace)
        apart: list[Trace] = []
        for loose, pinned in by_type.values():
            if loose and len(pinned) > _FEW:
                yield from self._not_among(loose, pinned)
                pinned = []
            if loose and len(loose) + len(pinned) > 1:
                apart += [*loose, *pinned]
        if apart:
            yield tuple(trace.source for trace in apart)

    def _not_among(self, loose: list[Trace], pinned: list[Trace]) -> Iterator[Clause]:
        """An id is safe to compare, since the guards before this prove its object to be alive."""
        ids = frozenset(id(trace.value) for trace in pinned)
        others = self._builder.extern(ids, Use.VALUE, "pinned_ids")
        for trace in loose:
            test = ast.Compare(trace.apply(id).source.tree, [ast.NotIn()], [others.tree])
            yield Expression.from_tree(test)

    def mark(self) -> tuple[int, ...]:
        return tuple(map(len, self._tables()))

    def rewind(self, mark: tuple[int, ...]) -> None:
        for table, size in zip(self._tables(), mark, strict=True):
            while len(table) > size:
                table.popitem()

    def _tables(self) -> tuple[dict[Any, Any], ...]:
        names = self._mentioned, self._signals, self._watchers, self._waiting
        return self._first, self._pinned, self._visited, *names
