"""One specialisation in a cache."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from guardgen.guards.clauses import names_in, sources_of
from guardgen.guards.guardset import GuardSet


class Entry:
    """Compiled code, and the guards under which it may run."""

    def __init__(self, name: str, guards: GuardSet, target: Callable[..., Any]) -> None:
        self.name, self.guards = name, guards
        self.target: Callable[..., Any] | None = target  # None once the entry is dropped
        self.check: Callable[..., int | None] = guards.compile()
        self.uses = 0  # of late, and only until it is hot
        self.is_relaxed = False
        self._watches: list[weakref.ref[Any]] = []

    def watch(self, on_death: Callable[[Entry, str], object]) -> None:
        """Have `on_death` called with this entry and a source, when that source's object dies."""
        entry, method = weakref.ref(self), weakref.WeakMethod(on_death)

        def report(name: str, reference: object) -> None:
            if (this := entry()) and (tell := method()):
                tell(this, this._source_of(name))

        for name, extern in self.guards.objects.items():
            if type(extern.get) is weakref.ref and (value := extern.get()) is not None:
                self._watches.append(weakref.ref(value, partial(report, name)))

    def _source_of(self, extern: str) -> str:
        clause = next(clause for clause in self.guards.clauses if extern in names_in(clause))
        return sources_of(clause)[0].text

    def __repr__(self) -> str:
        return f"<entry {self.name}: {len(self.guards.clauses)} guards>"
