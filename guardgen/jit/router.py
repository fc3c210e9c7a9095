"""Which code a call goes through: the entries of a cache, and the dispatcher in front of them."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from guardgen.build import background
from guardgen.errors import BuildError
from guardgen.jit.entry import Entry
from guardgen.jit.table import Table

log = logging.getLogger("guardgen.jit")


class Router:
    """A call goes to the table, if there is one, and from there to a hot entry's own target.

    Any other call comes back to Python, to be counted or to try the entries that the table lacks.
    """

    def __init__(
        self,
        point_at: Callable[[Callable[..., Any]], object],
        on_miss: Callable[..., Any],
        on_hot: Callable[[Entry], object],
        backend: str,
        hot: int,
    ) -> None:
        self.entries: tuple[Entry, ...] = ()
        self.table: Table | None = None
        self.backend, self.hot = backend, hot
        self.detour: Callable[..., Any] | None = None  # takes every call, if set
        self._point_at, self._on_miss, self._on_hot = point_at, on_miss, on_hot
        self._waiting: tuple[Entry, ...] = ()  # those that the table lacks
        self.forget_threads()
        self._serve = self._try_waiting  # one bound method, which outlives every call to it
        self.publish()

    def forget_threads(self) -> None:
        self._lock = threading.RLock()  # never held for long
        self._is_building = False

    def replace(self, old: Sequence[Entry], new: Sequence[Entry]) -> None:
        with self._lock:
            released = [entry.target for entry in old]  # only after the lock: they run finalizers
            for entry in old:
                entry.target = None
            self.entries += tuple(new)
            self.publish()
        del released

    def publish(self) -> None:
        """Make calls see the present entries. A finalizer may do so too, from inside this."""
        with self._lock:
            while self._publish(self.entries) != self.entries:
                pass

    def _publish(self, entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        live = tuple(entry for entry in entries if entry.target is not None)
        if self.entries is entries:
            self.entries = live
        names = self.table.names if self.table else frozenset()
        self._waiting = tuple(entry for entry in live if entry.name not in names)
        targets = {entry.name: self._route(entry) for entry in live if entry.name in names}
        table = self.table = self.table if targets else None
        front = table.dispatcher(targets, self._serve) if table else self._serve
        self._point_at(self.detour or front)
        return live

    def _route(self, entry: Entry) -> Callable[..., Any]:
        target = entry.target
        return (
            target if target is not None and entry.uses >= self.hot else partial(self.call, entry)
        )

    def _try_waiting(self, /, *args: Any, **kwargs: Any) -> Any:
        for entry in self._waiting:
            if entry.check(*args, **kwargs) is not None:
                return self.call(entry, *args, **kwargs)
        return self._on_miss(*args, **kwargs)

    def call(self, entry: Entry, /, *args: Any, **kwargs: Any) -> Any:
        """Count a call that the entry holds for, and make it."""
        target = entry.target
        if target is None:
            return self._on_miss(*args, **kwargs)
        if entry.uses < self.hot:
            entry.uses += 1
            if entry.uses >= self.hot:
                self._on_hot(entry)
                self.publish()
                self.build_if_due()
        return target(*args, **kwargs)

    def age(self) -> None:
        """Halve every count, so that an entry has to be used again to stay hot."""
        for entry in self.entries:
            entry.uses //= 2
        self.publish()

    def build_if_due(self) -> None:
        """Start on a new table if a hot entry is waiting for one."""
        with self._lock:
            if self._is_building or all(entry.uses < self.hot for entry in self._waiting):
                return
            self._is_building = True
        background.submit(self._build)

    def _build(self) -> None:
        table = None
        try:
            table = self._table_of(self.entries)
        except Exception:
            log.exception("could not merge the entries, so they are tried one by one")
            return
        finally:
            with self._lock:
                self._is_building = False
                self.table = table or self.table
                self.publish()
        self.build_if_due()

    def _table_of(self, entries: tuple[Entry, ...]) -> Table | None:
        if entries and self.backend == "c":
            try:
                return Table(entries, "c")
            except BuildError as error:
                log.info("guards stay in Python: %s", error)
                self.backend = "python"
        return Table(entries, "python") if entries else None
