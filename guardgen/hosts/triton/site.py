"""What the host keeps on a kernel: its forms of call, and the entries of each."""

from __future__ import annotations

import weakref
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from guardgen.dispatch import Dispatcher, Entry
from guardgen.guards import GuardSet
from guardgen.guards.externs import Externs
from guardgen.hosts.report import Record
from guardgen.hosts.triton.forms import Form
from guardgen.hosts.triton.variant import Variant

ATTRIBUTE = "_guardgen"
"""Where a kernel has its site, so that the two are collected together."""


_MOST_PROMPT_LOOKS = 16

OnBuilt = Callable[[Entry, Exception | None], object]


class Table:
    """The entries for one form of call. Each has a variant as its target."""

    def __init__(self, form: Form, on_built: OnBuilt) -> None:
        self.form, self.externs = form, Externs()
        point_at = partial(setattr, form.front, "cell_contents")
        self.dispatcher = Dispatcher(None, point_at, calls=False, on_built=on_built)
        self._entries: dict[str, Entry] = {}  # by the fingerprints of their guards

    def variant_for(self, guards: GuardSet) -> Variant | None:
        entry = self._entries.get(guards.fingerprint)
        return entry.target if entry else None

    def add(self, guards: GuardSet, variant: Variant) -> None:
        self._entries[guards.fingerprint] = self.dispatcher.add(guards, variant)

    def drop(self, *variants: Variant | None) -> None:
        """Drop the entries of these variants, and those whose compiled kernels are gone."""
        for fingerprint, entry in list(self._entries.items()):
            target = entry.target
            if not target or not target.compiled() or any(target is it for it in variants):
                self._entries.pop(fingerprint, None)
                self.dispatcher.remove(entry)


class Seen(NamedTuple):
    """A compiled kernel that Triton has launched itself. The launcher counts those launches."""

    compiled: weakref.ref[Any]
    misses: memoryview
    counts: memoryview  # of its latest record
    kept: dict[str, Record]  # by reason
    charges: int = 0


class Site(NamedTuple):
    """The launcher reads the first two fields."""

    forms: list[Form]
    seen: dict[int, Seen]  # by address
    tables: dict[tuple[int, tuple[str, ...]], Table]

    def table(
        self, binder: Any, positional: int, keywords: tuple[str, ...], on_built: OnBuilt
    ) -> Table:
        key = positional, keywords
        if key not in self.tables:
            table = Table(Form.of(binder, positional, keywords), on_built)
            if self.tables.setdefault(key, table) is table:
                self.forms.append(table.form)
        return self.tables[key]

    def sighting(self, compiled: Any) -> Seen:
        seen = self.seen.get(id(compiled))
        if seen is None or seen.compiled() is not compiled:
            misses, counts = memoryview(array("Q", [0])), memoryview(array("Q", [0, 0]))
            forget = partial(self.seen.pop, id(compiled))  # given the reference as the default
            seen = self.seen[id(compiled)] = Seen(weakref.ref(compiled, forget), misses, counts, {})
        return seen

    def charge(self, compiled: Any, record: Record) -> None:
        """Count the compiled kernel's further misses as this record's fallbacks."""
        seen = self.sighting(compiled)
        if seen.counts.obj is record.counts:
            return
        if seen.charges < _MOST_PROMPT_LOOKS:  # a look has paid, so the next may
            seen.misses[0] = 0
        counts = memoryview(record.counts)
        self.seen[id(compiled)] = seen._replace(counts=counts, charges=seen.charges + 1)

    def __reduce__(self) -> tuple[Any, ...]:
        """A kernel that is pickled or deeply copied starts afresh."""
        return type(None), ()
