"""The specialisations of one function: when to compile another, and which to let go."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from guardgen.dispatch import Dispatcher, Entry, background
from guardgen.evaluate.display import show
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.statistics import Profiler, Statistics
from guardgen.guards.guardset import GuardSet, merged, prepared
from guardgen.guards.ordering import reordered
from guardgen.jit.compiling import Compiler, Settings
from guardgen.jit.forwarder import Forwarder
from guardgen.jit.relax import relaxed

_caches: weakref.WeakSet[Cache] = weakref.WeakSet()


@dataclass
class _Countdown:
    """A target that reports when it has been called a number of times."""

    target: Callable[..., Any]
    left: int
    on_zero: Callable[[_Countdown], object]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.left -= 1
        if self.left <= 0:
            self.on_zero(self)
        return self.target(*args, **kwargs)


class Cache:
    """What a specialised function has as its `cache`."""

    def __init__(self, fn: Callable[..., Any], settings: Settings) -> None:
        self._fn, self._settings = fn, settings
        self._compiler = Compiler(fn, settings)
        self.recompiles = self._compiler.recompiles
        self._compiling = threading.RLock()
        self._evictions = 0
        forwarder = Forwarder(fn)
        self.function = forwarder.function
        self.function.cache = self
        self._dispatcher = Dispatcher(
            self._miss,
            forwarder.point_at,
            hot=settings.unsafe_relax_after or settings.hot,
            backend=settings.backend,
            on_death=self._note_death,
        )
        _caches.add(self)

    @property
    def compiles(self) -> int:
        return self._compiler.compiles

    @property
    def entries(self) -> tuple[GuardSet, ...]:
        """The guards of each specialisation."""
        return tuple(entry.guards for entry in self._dispatcher.entries)

    @property
    def backend(self) -> str:
        """What the dispatcher is written in now: "python" or "c"."""
        return self._dispatcher.backend

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the builds in flight are in use. False if the time ran out first."""
        return background.wait(timeout)

    def warm(self, timeout: float | None = None) -> bool:
        """Treat every entry as hot, and wait until the dispatcher has them all."""
        self._dispatcher.warm()
        return self.wait(timeout)

    def clear(self) -> None:
        self._compiler.last_loss = "the cache was cleared"
        self._dispatcher.remove(*self._dispatcher.entries)

    @contextmanager
    def profile(self) -> Iterator[Statistics]:
        """Within this, each call is also evaluated guard by guard, and counted."""
        statistics, dispatcher = Statistics(), self._dispatcher
        profilers: dict[tuple[Entry, ...], Profiler] = {}

        def detour(*args: Any, **kwargs: Any) -> Any:
            entries = dispatcher.entries
            if not entries:
                return self._miss(*args, **kwargs)
            if (profiler := profilers.get(entries)) is None:
                spec, objects = merged({entry.name: entry.guards for entry in entries})
                profiler = Profiler(spec.frames[0], Operands(spec, prepared(objects)), statistics)
                profilers.clear()
                profilers[entries] = profiler
            if (place := profiler(*args, **kwargs)) is None:
                return self._miss(*args, **kwargs)
            return dispatcher.call(entries[place], *args, **kwargs)

        if dispatcher.detour:
            raise RuntimeError("this cache is being profiled already")
        dispatcher.divert(detour)
        try:
            yield statistics
        finally:
            dispatcher.divert(None)

    def reorder(self, statistics: Statistics) -> None:
        """Regenerate the guards, with those that failed most at the front of each entry."""
        with self._compiling:
            old = self._dispatcher.entries
            new = [self._successor(e, reordered(e.guards, statistics), e.target) for e in old]
            self._dispatcher.replace(old, filter(None, new))

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        with self._compiling:  # by now another thread may have compiled for this very call
            found = self._dispatcher.find(*args, **kwargs)
            finish = None if found else self._compile(args, kwargs)
        if found:
            return self._dispatcher.call(found, *args, **kwargs)
        assert finish is not None
        return finish()

    def _compile(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
        """Gives what makes the call itself, once the lock is released."""
        entries = self._dispatcher.entries
        compiled = self._compiler.compile({e.name: e.guards for e in entries}, args, kwargs)
        target, relaxes_after = compiled.target, self._settings.unsafe_relax_after
        if compiled.guards is None:
            return partial(compiled.call, None)
        counted = _Countdown(target, relaxes_after, self._relax) if relaxes_after else target
        entry = self._dispatcher.prepare(compiled.guards, counted)
        if entry.check(*args, **kwargs) is None:
            self._compiler.note_stale(compiled.guards, args, kwargs)
            return partial(compiled.call, None)
        old = [entry for entry in entries if entry.name in compiled.replaces]
        self._dispatcher.replace(old or self._victims(), [entry])
        return partial(compiled.call, partial(self._revise, entry))

    def _revise(self, entry: Entry, guards: GuardSet | None) -> None:
        new = guards and self._successor(entry, guards, entry.target)
        self._dispatcher.replace([entry], [new] if new else [])

    def _victims(self) -> list[Entry]:
        """What must go to make room for one more: the least used, and of those the oldest."""
        entries, limit = self._dispatcher.entries, self._settings.limit
        if len(entries) < limit:
            return []
        hot = self._dispatcher.hot
        victim = min(entries, key=lambda entry: min(entry.uses, hot))
        self._evictions += 1
        if self._evictions % limit == 0:
            self._dispatcher.age()
        return [victim]

    def _relax(self, countdown: _Countdown) -> None:
        for entry in self._dispatcher.entries:
            if entry.target is countdown:
                guards = relaxed(entry.guards, self._compiler.doubtful)
                new = self._successor(entry, guards, countdown.target)
                self._dispatcher.replace([entry], filter(None, [new]))

    def _successor(self, entry: Entry, guards: GuardSet, target: Any) -> Entry | None:
        """The same entry with other guards, unless it has been dropped meanwhile."""
        is_dropped = entry.target is None or target is None
        return None if is_dropped else self._dispatcher.prepare(guards, target, entry.counter)

    def _note_death(self, entry: Entry, source: str) -> None:
        self._compiler.last_loss = f"{entry.name} was dropped when `{source}` died"

    def __len__(self) -> int:
        return len(self._dispatcher.entries)

    def __repr__(self) -> str:
        return f"<cache of {show(self._fn)}: {len(self)} entries, {self.compiles} compiles>"


def _unlock_in_child() -> None:
    """The threads that held these locks do not exist after a fork."""
    for cache in _caches:
        cache._compiling = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_child)
