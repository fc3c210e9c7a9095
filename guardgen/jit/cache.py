"""The specialisations of one function: when to compile another, and which to let go."""

from __future__ import annotations

import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from guardgen.build import background
from guardgen.evaluate.display import show
from guardgen.evaluate.operands import Operands
from guardgen.guards.guardset import GuardSet, merged, prepared
from guardgen.jit.compiling import Compiler, Settings
from guardgen.jit.entry import Entry
from guardgen.jit.forwarder import Forwarder
from guardgen.jit.relax import relaxed
from guardgen.jit.reorder import reordered
from guardgen.jit.router import Router
from guardgen.jit.statistics import Profiler, Statistics

_caches: weakref.WeakSet[Cache] = weakref.WeakSet()


class Cache:
    """What a specialised function has as its `cache`."""

    def __init__(self, fn: Callable[..., Any], settings: Settings) -> None:
        self._fn, self._settings = fn, settings
        self._compiler = Compiler(fn, settings)
        self.recompiles = self._compiler.recompiles
        self._compiling = threading.RLock()
        self._numbers = itertools.count()
        self._evictions = 0
        forwarder = Forwarder(fn)
        self.function = forwarder.function
        self.function.cache = self
        hot = settings.unsafe_relax_after or settings.hot
        self._router = Router(forwarder.point_at, self._miss, self._relax, settings.backend, hot)
        _caches.add(self)

    @property
    def compiles(self) -> int:
        return self._compiler.compiles

    @property
    def entries(self) -> tuple[GuardSet, ...]:
        """The guards of each specialisation."""
        return tuple(entry.guards for entry in self._router.entries)

    @property
    def backend(self) -> str:
        """What the dispatcher is written in now: "python" or "c"."""
        table = self._router.table
        return table.backend if table else "python"

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the builds in flight are in use. False if the time ran out first."""
        return background.wait(timeout)

    def warm(self, timeout: float | None = None) -> bool:
        """Treat every entry as hot, and wait until the dispatcher has them all."""
        for entry in self._router.entries:
            entry.uses = self._router.hot
        self._router.publish()
        self._router.build_if_due()
        return self.wait(timeout)

    def clear(self) -> None:
        self._drop(list(self._router.entries), "the cache was cleared")

    @contextmanager
    def profile(self) -> Iterator[Statistics]:
        """Within this, each call is also evaluated guard by guard, and counted."""
        statistics, router = Statistics(), self._router
        profilers: dict[tuple[Entry, ...], Profiler] = {}

        def detour(*args: Any, **kwargs: Any) -> Any:
            entries = router.entries
            if not entries:
                return self._miss(*args, **kwargs)
            if (profiler := profilers.get(entries)) is None:
                spec, objects = merged({entry.name: entry.guards for entry in entries})
                profiler = Profiler(spec.frames[0], Operands(spec, prepared(objects)), statistics)
                profilers.clear()
                profilers[entries] = profiler
            if (place := profiler(*args, **kwargs)) is None:
                return self._miss(*args, **kwargs)
            return router.call(entries[place], *args, **kwargs)

        if router.detour:
            raise RuntimeError("this cache is being profiled already")
        router.detour = detour
        router.publish()
        try:
            yield statistics
        finally:
            router.detour = None
            router.publish()

    def reorder(self, statistics: Statistics) -> None:
        """Regenerate the guards, with those that failed most at the front of each entry."""
        with self._compiling:
            old = self._router.entries
            self._swap(list(old), [reordered(entry.guards, statistics) for entry in old])

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        with self._compiling:  # by now another thread may have compiled for this very call
            entries = (entry for entry in self._router.entries if entry.target is not None)
            found = next((e for e in entries if e.check(*args, **kwargs) is not None), None)
            target = None if found else self._compile(args, kwargs)
        if found:
            return self._router.call(found, *args, **kwargs)
        assert target is not None
        return target(*args, **kwargs)

    def _compile(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[..., Any]:
        entries = self._router.entries
        compiled = self._compiler.compile({e.name: e.guards for e in entries}, args, kwargs)
        entry = self._entry(compiled.guards, compiled.target)
        if entry.check(*args, **kwargs) is None:
            self._compiler.note_stale(compiled.guards, args, kwargs)
        else:
            old = [entry for entry in entries if entry.name in compiled.replaces]
            self._router.replace(old or self._victims(), [entry])
        return compiled.target

    def _victims(self) -> list[Entry]:
        """What must go to make room for one more: the least used, and of those the oldest."""
        entries, limit = self._router.entries, self._settings.limit
        if len(entries) < limit:
            return []
        victim = min(entries, key=lambda entry: entry.uses)
        self._evictions += 1
        if self._evictions % limit == 0:
            self._router.age()
        return [victim]

    def _relax(self, entry: Entry) -> None:
        if self._settings.unsafe_relax_after and not entry.is_relaxed:
            for new in self._swap([entry], [relaxed(entry.guards, self._compiler.doubtful)]):
                new.is_relaxed = True

    def _swap(self, old: list[Entry], guards: list[GuardSet]) -> list[Entry]:
        """Give these entries' targets other guards."""
        new = []
        for entry, each in zip(old, guards, strict=True):
            if (target := entry.target) is not None:
                new.append(self._entry(each, target))
                new[-1].uses, new[-1].is_relaxed = entry.uses, entry.is_relaxed
        self._router.replace(old, new)
        self._router.build_if_due()
        return new

    def _entry(self, guards: GuardSet, target: Callable[..., Any]) -> Entry:
        entry = Entry(f"entry_{next(self._numbers)}", guards, target)
        entry.watch(self._bury)
        return entry

    def _bury(self, entry: Entry, source: str) -> None:
        if entry.target is not None and not sys.is_finalizing():
            self._drop([entry], f"{entry.name} was dropped when `{source}` died")

    def _drop(self, entries: list[Entry], why: str) -> None:
        self._compiler.last_loss = why
        self._router.replace(entries, [])

    def __len__(self) -> int:
        return len(self._router.entries)

    def __repr__(self) -> str:
        return f"<cache of {show(self._fn)}: {len(self)} entries, {self.compiles} compiles>"


def _unlock_in_child() -> None:
    """The threads that held these locks do not exist after a fork."""
    for cache in _caches:
        cache._compiling = threading.RLock()
        cache._router.forget_threads()


os.register_at_fork(after_in_child=_unlock_in_child)
