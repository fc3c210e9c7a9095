"""The entries for one form of call and one layout of its guards."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import CellType
from typing import Any, NamedTuple

from guardgen.dispatch import Dispatcher, Entry
from guardgen.guards import GuardSet
from guardgen.hosts.triton.variant import Variant

OnBuilt = Callable[[Entry, Exception | None], object]


class Table(NamedTuple):
    """Each entry has a variant as its target. The launcher reads the first two fields."""

    places: bytes  # of the values for the slots
    front: CellType  # what gives the variant for those values, or None
    dispatcher: Dispatcher
    entries: dict[str, Entry]  # by the fingerprints of their variants' guards

    @classmethod
    def empty(cls, places: bytes, on_built: OnBuilt) -> Table:
        """Until an entry is native it misses: generating Python would cost more than it gains."""
        front = CellType()
        point_at = partial(setattr, front, "cell_contents")
        dispatcher = Dispatcher(None, point_at, calls=False, only_native=True, on_built=on_built)
        return cls(places, front, dispatcher, {})

    def variant(self, fingerprint: str) -> Variant | None:
        entry = self.entries.get(fingerprint)
        return entry.target if entry else None

    def is_building_for(self, compiled: Any) -> bool:
        waiting = [entry.target for entry in self.dispatcher.entries if not entry.is_native]
        return any(variant and variant.compiled() is compiled for variant in waiting)

    def add(self, fingerprint: str, guards: GuardSet, variant: Variant) -> None:
        self.entries[fingerprint] = self.dispatcher.add(guards, variant)

    def drop(self, *variants: Variant | None) -> None:
        """Drop the entries of these variants, and those whose compiled kernels are gone."""
        for fingerprint, entry in list(self.entries.items()):
            target = entry.target
            if not target or not target.compiled() or any(target is it for it in variants):
                self.entries.pop(fingerprint, None)
                self.dispatcher.remove(entry)
