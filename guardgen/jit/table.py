"""Many entries behind one generated dispatcher."""

from collections.abc import Callable, Sequence
from typing import Any

from guardgen import live
from guardgen.guards.guardset import merged, prepared
from guardgen.jit.entry import Entry


class Table:
    """The guards of these entries, merged and compiled. Their targets can change afterwards."""

    def __init__(self, entries: Sequence[Entry], backend: str) -> None:
        spec, objects = merged({entry.name: entry.guards for entry in entries})
        self.backend = backend
        self.names = frozenset(entry.name for entry in entries)
        self._frame = spec.frames[0].name
        self._guards = live.compile(spec, backend, prepared(objects))

    def dispatcher(
        self, targets: dict[str, Callable[..., Any]], otherwise: Callable[..., Any]
    ) -> Callable[..., Any]:
        """A call that misses, or that selects an entry without a target, goes to `otherwise`."""
        table = {name: targets.get(name, otherwise) for name in self.names}
        call: Callable[..., Any] = self._guards.dispatch(self._frame, table, on_miss=otherwise)
        return call
