"""How often each guard and each read runs and fails, and what it costs."""

from __future__ import annotations

import ast
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from guardgen.errors import Position
from guardgen.evaluate.checks import Checker
from guardgen.evaluate.display import clipped
from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.scope import Scope, Subject
from guardgen.spec.checks import Access, Check
from guardgen.spec.expression import to_text
from guardgen.spec.model import Frame, Node


class GuardKey(NamedTuple):
    source: str
    check: Check | str  # or "where" or "distinct"
    at: Position | None = None

    def __str__(self) -> str:
        key = self.check if isinstance(self.check, str) else self.check.key
        return f"{clipped(self.source)}: {key}"


@dataclass
class Tally:
    calls: int = 0
    failures: int = 0
    seconds: float = 0.0
    cached: int = 0  # for a read: how often, besides, the call had made it already

    @property
    def passes(self) -> int:
        return self.calls - self.failures


@dataclass
class Statistics:
    """Counts are those of top-to-bottom evaluation. Print it.

    Times are the evaluator's, not generated code's. They show which of your own properties,
    predicates and comparisons are slow.
    """

    calls: int = 0
    misses: int = 0
    guards: dict[GuardKey, Tally] = field(default_factory=lambda: defaultdict(Tally))
    reads: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    def report(self, top: int = 10) -> str:
        guards = [(_label(key), tally) for key, tally in self.guards.items()]
        failing = [row for row in guards if row[1].failures]
        reads = [(clipped(source), tally) for source, tally in self.reads.items()]
        tables = [
            _table("Costliest guards", sorted(guards, key=lambda r: -r[1].seconds)[:top]),
            _table("Most failing guards", sorted(failing, key=lambda r: -r[1].failures)[:top]),
            _table("Costliest reads", sorted(reads, key=lambda r: -r[1].seconds)[:top], "cached"),
        ]
        return "\n\n".join([f"calls: {self.calls}, misses: {self.misses}", *filter(None, tables)])

    def __str__(self) -> str:
        return self.report()


def _label(key: GuardKey) -> str:
    return f"{key}  ({key.at.file}:{key.at.line})" if key.at else str(key)


def _table(title: str, rows: Iterable[tuple[str, Tally]], *extra: str) -> str:
    columns = ("calls", "passes", "failures", *extra)
    lines = [
        "".join(f"{getattr(tally, column):>10}" for column in columns)
        + f"{tally.seconds * 1e3:>10.3f}  {label}"
        for label, tally in rows
    ]
    heading = "".join(f"{column:>10}" for column in (*columns, "ms"))
    return "\n".join([title, heading, *lines]) if lines else ""


class Profiler(Evaluator):
    """Answers as the frame's function does, and adds what it did to the statistics."""

    def __init__(self, frame: Frame, operands: Operands, statistics: Statistics) -> None:
        super().__init__(frame, operands)
        self._statistics = statistics
        self._checker = _CountingChecker(operands, statistics)

    def __call__(self, /, *args: Any, **kwargs: Any) -> int | None:
        entry = self.trace(*args, **kwargs).entry
        self._statistics.calls += 1
        self._statistics.misses += entry is None
        return entry

    def _run(self, node: Node, scope: Scope) -> None:
        tallies = self._statistics.guards
        scope = _CountingScope(scope.names, scope.symbols, scope.reads, None, self._statistics)
        super()._run(Node(guards=node.guards), scope)
        if node.distinct:
            sources = ", ".join(source.text for source in node.distinct)
            with _counted(tallies[GuardKey(sources, "distinct", node.distinct[0].at)]):
                super()._run(Node(distinct=node.distinct), scope)
        for condition in node.where:
            with _counted(tallies[GuardKey(condition.text, "where", condition.at)]):
                super()._run(Node(where=(condition,)), scope)


@contextmanager
def _counted(tally: Tally) -> Iterator[None]:
    tally.calls += 1
    start = time.perf_counter()
    try:
        yield
    except Exception:
        tally.failures += 1
        raise
    finally:
        tally.seconds += time.perf_counter() - start


@dataclass(frozen=True)
class _CountingChecker(Checker):
    """An `each` or an `any_of` counts as one guard, with all that is inside it."""

    statistics: Statistics

    def run_one(
        self, scope: Scope, subject: Subject, check: Check, group: tuple[Check, ...]
    ) -> None:
        if isinstance(check, Access):
            return super().run_one(scope, subject, check, group)
        key = GuardKey(to_text(subject.source), check, check.at)
        with _counted(self.statistics.guards[key]):
            Checker(self.operands).run_one(scope, subject, check, group)


@dataclass(frozen=True)
class _CountingScope(Scope):
    statistics: Statistics = field(default_factory=Statistics)

    def for_item(self) -> Scope:
        return Scope(self.names, self.symbols)

    def value(self, tree: ast.expr) -> Any:
        is_subject = self.subject is not None and tree is self.subject.source
        if is_subject or not isinstance(tree, ast.Attribute | ast.Subscript | ast.Call):
            return super().value(tree)
        tally = self.statistics.reads[to_text(tree)]
        if self._key(tree) in self.reads:
            tally.cached += 1
            return super().value(tree)
        # What it is read from comes first, so that the time is this read's own.
        owner = tree.func if isinstance(tree, ast.Call) else tree.value
        inner = replace(self, subject=Subject(owner, self.value(owner)))
        with _counted(tally):
            return Scope.value(inner, tree)
