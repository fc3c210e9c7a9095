"""Which code a call goes through, and when to build quicker code for an entry."""

from __future__ import annotations

import itertools
import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from guardgen.dispatch import background
from guardgen.dispatch.entry import Entry
from guardgen.dispatch.rows import Rows
from guardgen.dispatch.table import Table
from guardgen.guards.guardset import GuardSet

if TYPE_CHECKING:
    from guardgen.inprocess.patterns import PatternExtension

log = logging.getLogger("guardgen.jit")

_TRIES_IN_A_USE = 50  # many entries that are each seldom used are as costly as one hot one
_USES_BETWEEN_LOOKS = 1000  # at a build that is taking its time

_dispatchers: weakref.WeakSet[Dispatcher] = weakref.WeakSet()


def _ignore(*anything: Any) -> None:
    pass


class Dispatcher:
    """Sends a call to the target of an entry that holds, or else to `on_miss`.

    A call meets three tiers: native rows, a Python table if C is not to be had, and the waiting
    entries in turn. The callable in front of them changes, and each new one goes to `point_at`.
    """

    def __init__(
        self,
        on_miss: Callable[..., Any] | None,
        point_at: Callable[[Callable[..., Any]], object],
        *,
        hot: int = 0,
        backend: str = "c",
        calls: bool = True,
        only_native: bool = False,
        on_built: Callable[[Entry, Exception | None], object] = _ignore,
        on_death: Callable[[Entry, str], object] = _ignore,
    ) -> None:
        """An entry that has been used `hot` times gets a build with `backend`.

        Unless it `calls`, the front returns the target, and without `on_miss` None for a miss.
        With `only_native`, a waiting entry misses. `on_built` is told when an entry becomes native,
        or why it cannot. `on_death` is told of one that was removed, and of the source that died.
        """
        self.entries: tuple[Entry, ...] = ()
        self.hot, self._backend, self._calls, self._only_native = hot, backend, calls, only_native
        self._on_miss, self._point_at = on_miss, point_at
        self._on_built, self._on_death = on_built, on_death
        self.detour: Callable[..., Any] | None = None
        self._rows = Rows()
        self._table: Table | None = None
        self._waiting: tuple[Entry, ...] = ()
        self._failures: dict[PatternExtension, Exception] = {}
        self._numbers, self._changes, self._tries = itertools.count(), 0, 0
        self._is_merging = False
        self._lock = threading.RLock()  # never held for long
        self._serve_miss = self._miss  # a functools.partial only lends it to a call
        _dispatchers.add(self)
        self._publish()

    @property
    def backend(self) -> str:
        return "c" if self._rows else "python"

    def add(self, guards: GuardSet, target: Any, counter: Any = None) -> Entry:
        entry = self.prepare(guards, target, counter)
        self.replace([], [entry])
        return entry

    def remove(self, *entries: Entry) -> None:
        self.replace(entries, [])

    def prepare(self, guards: GuardSet, target: Any, counter: Any = None) -> Entry:
        """An entry whose `check` can be tried before `replace` puts it to use."""
        entry = Entry(f"entry_{next(self._numbers)}", guards, target, counter)
        if not self._rows.bind(entry) and not self._only_native:
            entry.check_in_python()
        entry.watch(self._bury)
        return entry

    def replace(self, old: Iterable[Entry], new: Iterable[Entry]) -> None:
        """Remove some entries and add others, with no moment between for a call to miss in."""
        old, new = tuple(old), tuple(new)
        with self._lock:
            released = [entry.target for entry in old]  # only after the lock: they run finalizers
            for entry in old:
                entry.target = None
                self._rows.remove(entry)
            self.entries += new
            placed = [entry for entry in new if self._rows.add(entry)]
            self._publish()
        del released
        for entry in placed:
            self._on_built(entry, None)
        self._build_for([entry for entry in new if entry.uses >= self.hot])

    def find(self, /, *args: Any, **kwargs: Any) -> Entry | None:
        """The first entry that holds, by trying each. Nothing is counted or called."""
        entries = (e for e in self.entries if e.is_native or not self._only_native)
        holding = (entry for entry in entries if entry.check(*args, **kwargs) is not None)
        return next((entry for entry in holding if entry.target is not None), None)

    def call(self, entry: Entry, /, *args: Any, **kwargs: Any) -> Any:
        """Count a call that the entry holds for, and make it."""
        target = entry.target
        if target is None:
            return self._miss(*args, **kwargs)
        entry.uses += 1
        is_due = entry.uses >= self.hot and not (entry.uses - self.hot) % _USES_BETWEEN_LOOKS
        if is_due or self._tries > _TRIES_IN_A_USE * max(self.hot, 1):
            self._tries = 0
            self._build_for([entry])
        return target(*args, **kwargs) if self._calls else target

    def warm(self) -> None:
        """Treat every entry as hot."""
        for entry in self.entries:
            entry.uses = max(entry.uses, self.hot)
        self._build_for(self.entries)

    def age(self) -> None:
        """Count uses only up to `hot`, and halve them, so that an entry has to be used again."""
        for entry in self.entries:
            entry.uses = min(entry.uses, self.hot) // 2
        self._publish()

    def divert(self, detour: Callable[..., Any] | None) -> None:
        """Send every call to this function instead, or with None to the entries again."""
        self.detour = detour
        self._publish()

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._on_miss and self._on_miss(*args, **kwargs)

    def _in_turn(self, entries: tuple[Entry, ...]) -> Callable[..., Any]:
        """It keeps its entries, since a call may be under way when they move to another tier."""

        def try_each(*args: Any, **kwargs: Any) -> Any:
            for tried, entry in enumerate(entries):
                if entry.target is not None and entry.check(*args, **kwargs) is not None:
                    self._tries += tried
                    return self.call(entry, *args, **kwargs)
            return self._miss(*args, **kwargs)

        return try_each

    def _publish(self) -> None:
        """Make calls see the present entries. A finalizer may do so too, from inside this."""
        with self._lock:
            self._changes += 1
            seen = None
            while seen != self._changes:
                seen = self._changes
                self._point_at(self.detour or self._front())

    def _front(self) -> Callable[..., Any]:
        self.entries = tuple([entry for entry in self.entries if entry.target is not None])
        others = [] if self._only_native else [e for e in self.entries if not e.is_native]
        names = self._table.names if self._table else frozenset()
        self._waiting = tuple(entry for entry in others if entry.name not in names)
        targets = {entry.name: self._route(entry) for entry in others if entry.name in names}
        table = self._table = self._table if targets else None
        rest = self._in_turn(self._waiting) if self._waiting else self._on_miss
        if table:
            rest = table.front(targets, rest or self._miss)
        return self._rows.front(rest, self._calls) or self._serve_miss

    def _route(self, entry: Entry) -> Callable[..., Any]:
        """A table calls a hot entry's target itself."""
        is_direct = self._calls and entry.uses >= self.hot
        return entry.target if is_direct else partial(self.call, entry)

    def _bury(self, entry: Entry, source: str) -> None:
        if entry.target is not None:
            self.remove(entry)
            self._on_death(entry, source)

    def _build_for(self, entries: Iterable[Entry]) -> None:
        """Start on whatever these hot entries still lack."""
        for entry in entries:
            if entry.is_native or entry.target is None:
                continue
            if self._backend != "c":
                self._merge()
                continue
            with self._lock:
                known = self._rows.extension_of(entry)
                extension = known or self._rows.order(entry)
            if not known and extension.module:
                self._load(extension)
            elif not known:
                for other in self._waiting:  # here, so that the build's thread has little to do
                    self._rows.extension_of(other)
                background.submit(partial(self._load, extension))
            elif known in self._failures:
                self._on_built(entry, self._failures[known])
                self._merge()
            else:
                background.wait(timeout=0)  # in the child of a fork, this takes the build up again

    def _load(self, extension: PatternExtension) -> None:
        failure = None
        try:
            extension.load()
        except Exception as error:
            log.info("guards stay in Python: %s", error)
            failure = self._failures[extension] = error.with_traceback(None)
        with self._lock:
            own = [e for e in self.entries if self._rows.extension_of(e) is extension]
            own = [entry for entry in own if not entry.is_native and entry.target is not None]
            for entry in own:
                self._rows.add(entry)
            self._publish()
        for entry in own:
            self._on_built(entry, failure)
        if failure:
            self._merge()

    def _merge(self) -> None:
        """Start on a new table if a hot entry is waiting for one."""
        with self._lock:
            self._publish()
            if self._is_merging or all(entry.uses < self.hot for entry in self._waiting):
                return
            self._is_merging = True
        background.submit(self._build_table)

    def _build_table(self) -> None:
        try:
            others = [entry for entry in self.entries if not entry.is_native]
            table = Table(others) if others else None
            with self._lock:
                self._table = table
        except Exception:
            return log.exception("could not merge the entries, so they are tried one by one")
        finally:
            self._is_merging = False
        self._merge()


def _unlock_in_child() -> None:
    """The threads that held these locks do not exist after a fork."""
    for dispatcher in _dispatchers:
        dispatcher._lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_child)
