"""The tier for where there is no C: many entries as one generated Python function."""

from collections.abc import Callable, Sequence
from typing import Any

from guardgen import inprocess
from guardgen.dispatch.entry import Entry
from guardgen.guards.guardset import merged, prepared


class Table:
    """The guards of these entries, merged and compiled. Their targets can change afterwards."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        spec, objects = merged({entry.name: entry.guards for entry in entries})
        self.names = frozenset(entry.name for entry in entries)
        self._frame = spec.frames[0].name
        self._guards = inprocess.compile(spec, "python", prepared(objects))

    def front(
        self, targets: dict[str, Callable[..., Any]], otherwise: Callable[..., Any]
    ) -> Callable[..., Any]:
        """A call that misses, or that selects an entry without a target, goes to `otherwise`."""
        table = {name: targets.get(name, otherwise) for name in self.names}
        call: Callable[..., Any] = self._guards.dispatch(self._frame, table, on_miss=otherwise)
        return call
