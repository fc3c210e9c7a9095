"""The making of one entry: guards before the compiler, the compiler, and guards after it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from guardgen.evaluate.display import show
from guardgen.gc_pause import collector_paused
from guardgen.guards.clauses import Clause
from guardgen.guards.externs import Externs
from guardgen.guards.guardset import GuardSet
from guardgen.jit import conditions
from guardgen.jit.builder import Builder
from guardgen.jit.keeping import guard_kept
from guardgen.jit.policy import Options
from guardgen.jit.reading import facts
from guardgen.jit.reading.changes import Change
from guardgen.jit.reading.storage import is_layer
from guardgen.jit.reading.watch import Record, Watch
from guardgen.jit.shapes import Shapes, widened
from guardgen.spec import checks
from guardgen.spec.model import Guard

_OF_STRUCTURE = checks.Keys | checks.Lacks | checks.Contains | checks.Len


class Origin(NamedTuple):
    """What an entry's guards carry besides their clauses."""

    paths: Mapping[str, str]  # by source
    records: tuple[Record, ...]  # for a specialised function that calls this one
    outline: GuardSet | None  # the guards from before the compiler, to merge shapes by


class Attempt:
    """Reading the code comes first, so a refusal costs no compile and sees values as they were."""

    target: Callable[..., Any]

    def __init__(
        self,
        fn: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        options: Options,
        pool: Externs,
    ) -> None:
        self.args, self.kwargs = args, kwargs
        self._fn, self._options, self._pool = fn, options, pool
        self.builder = Builder(fn, args, kwargs, options, pool)
        self._watch: Watch | None = None
        self._outline: GuardSet | None = None
        self._wider: dict[Clause, Clause] = {}
        self._assume: Callable[[Builder], list[Any]] = lambda _: []

    @collector_paused()
    def begin(self) -> None:
        self.builder.begin_call()

    def close(self) -> None:
        self.builder.__exit__()

    def compile(self, compiler: Callable[..., Any]) -> None:
        self.target = _callable(self._watched(compiler, self._fn))

    def widen(
        self, dynamic: Callable[..., Any], entries: Mapping[str, GuardSet]
    ) -> tuple[str, ...] | None:
        """Compile for this call and an entry that differs only in shapes, if there is one.

        Gives the entries that are then useless, or None if there is no code yet.
        """
        self._outline = outline = self.builder.finish()
        merges = ((n, widened(entries[n].origin.outline, outline)) for n in reversed([*entries]))
        name, wide = next(((n, wide) for n, wide in merges if wide), ("", None))
        if wide is None:
            return None
        shapes = Shapes(wide, self.builder.aliases.first)
        if (made := self._watched(dynamic, self._fn, shapes)) is None:
            return None
        target, texts = made if type(made) is tuple and len(made) == 2 else (made, ())
        self.target, self._outline = _callable(target), wide
        self._wider = dict(zip(outline.clauses, wide.clauses, strict=True))
        self._assume = lambda builder: [
            *conditions.stated(texts, shapes, builder),
            *conditions.of_graphs(target, shapes, builder),
        ]
        return () if any(condition.names for condition in self._assume(self.builder)) else (name,)

    def _watched(self, function: Callable[..., Any], *leading: Any) -> Any:
        if not self.builder.deduction.has_signal(facts.OPEN):
            return function(*leading, *self.args, **self.kwargs)
        met = (trace.value for trace in self.builder.aliases.first.values())
        self._watch = Watch(self._fn, self.builder.origins, filter(is_layer, met))
        return self._watch.run(function, *leading, *self.args, **self.kwargs)

    @property
    def may_trace_later(self) -> bool:
        """Whether the compiler has yet to run the function, and watching that could tell more."""
        return self._watch is not None and not self._watch.has_run

    def watch_first_call(self) -> tuple[Any, GuardSet | None]:
        """The result, and new guards if a lazy compiler ran the function only now."""
        result = self._watched(self.target)
        assert self._watch
        if self.target is self._fn:  # nothing is built in, so there is nothing more to guard
            is_news = self.builder.settling.has_guarded_too_much(self._watch)
        else:
            is_news = self._watch.has_run
        self.builder.is_forgiving = True
        return result, self.finish() if is_news else None

    @collector_paused()
    def finish(self) -> GuardSet:
        watch = self._watch
        if watch and self.builder.settling.has_guarded_too_much(watch):
            self._start_again(watch)
        else:
            self.builder.end_call(watch)
        builder = self.builder
        guard_kept(builder, self.target)
        for condition in self._assume(builder):
            builder.add(condition)
        guards = builder.finish()
        clauses = guards.clauses
        if self._wider:
            clauses = tuple(self._wider.get(clause, clause) for clause in clauses)
        records = tuple(watch.records.values()) if watch else ()
        return replace(
            guards, clauses=clauses, origin=Origin(builder.paths, records, self._outline)
        )

    def _start_again(self, watch: Watch) -> None:
        """Without what the function writes before it reads. The rest must be as it was."""
        with self.builder as old:
            self.builder = new = Builder(
                self._fn, self.args, self.kwargs, self._options, self._pool
            )
            new.is_forgiving = old.is_forgiving
            new.settling.start(watch)
            new.begin_call()
            if old.deduction.has_signal(facts.UNWATCHED):
                new.deduction.signal(facts.UNWATCHED)
            new.end_call(watch)
            clauses = frozenset(new.recorded())
            sources = {clause.source for clause in clauses if isinstance(clause, Guard)}
            for clause in old.recorded():
                if isinstance(clause, Guard) and clause.source in sources and clause not in clauses:
                    path = old.paths.get(clause.source.text)
                    if path and not isinstance(clause.checks[0], _OF_STRUCTURE):
                        new.settling.changed[path] = Change.BY_THE_CALL


def _callable(target: Any) -> Callable[..., Any]:
    if not callable(target):
        raise TypeError(f"the compiler returned {show(target)}, which is not callable")
    return target  # type: ignore[no-any-return]
