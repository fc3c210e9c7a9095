"""Whether a value that is guarded after the compiler has run is the one that the compiler saw."""

from typing import Any

from guardgen.jit.policy import Policy
from guardgen.jit.reading.changes import Change, Slot, value_in
from guardgen.jit.reading.watch import Watch

_EVERY_KEY = ("<every key>",)


class Settling:
    """What was guarded before the watch needs no such care: the guard itself shows a change."""

    def __init__(self) -> None:
        self.watch: Watch | None = None
        self.changed: dict[str, Change] = {}  # by path
        self.fresh: set[int] = set()  # the ids of what the run has put into caches
        self._guarded: set[Slot] = set()
        self._early: frozenset[Slot] = frozenset()

    def start(self, watch: Watch) -> None:
        if watch is not self.watch:
            self.watch, self._early = watch, frozenset(self._guarded)

    def is_state(self, holder: Any, key: Any, path: str, policy: Policy) -> bool:
        """Of a slot that is about to be guarded. False if the call writes it before it reads it."""
        if self.is_overwritten(holder, key) and not policy.fresh:
            return False
        self._guarded.add((id(holder), key))
        if not self.watch:
            return True
        if (id(holder), key) in self._early:  # a second guard would contradict the first
            return self.watch.changes.of_slot(holder, key) in (Change.NONE, Change.BY_ANOTHER)
        if not (policy.fresh and self.watch.changes.is_initial(holder, key)):
            change = self.watch.changes.of_slot(holder, key)
            self._note(path, change, policy.foreign)
            if change is Change.FILLING:
                self.fresh.add(id(value_in(holder, key)))
        return True

    def is_overwritten(self, holder: Any, key: Any) -> bool:
        return self.watch is not None and (id(holder), key) in self.watch.changes.overwritten

    def check_whole(self, container: Any, path: str, is_foreign: bool = False) -> None:
        """Of a container that is about to be guarded with all its items."""
        self._guarded.add((id(container), _EVERY_KEY))
        if self.watch and (id(container), _EVERY_KEY) not in self._early:
            self._note(path, self.watch.changes.of_container(container), is_foreign)

    def was_written(self, container: Any) -> bool:
        return self.watch is not None and self.watch.changes.has_changed(container)

    def has_guarded_too_much(self, watch: Watch) -> bool:
        """Whether reading the code led to a guard on a slot that the watch saw overwritten."""
        slots, guarded = watch.changes.overwritten, self._guarded
        return any(slot in guarded or (slot[0], _EVERY_KEY) in guarded for slot in slots)

    def _note(self, path: str, change: Change, is_foreign: bool) -> None:
        """A tracer patches libraries while it runs, and puts them back."""
        if change is Change.BY_THE_CALL or (change is Change.BY_ANOTHER and not is_foreign):
            self.changed[path] = change
