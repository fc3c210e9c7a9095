"""The cache entries of one code object."""

from __future__ import annotations

import contextlib
from functools import cached_property
from typing import Any

from guardgen.errors import AuditError
from guardgen.hosts.host import Host
from guardgen.hosts.report import Untranslatable
from guardgen.hosts.sot.frames import Signature
from guardgen.hosts.sot.selector import Selector
from guardgen.hosts.sot.translate import Translation, delegate, translate


class Entry:
    def __init__(self, code: Any, sot_guard: Any, ours: Translation, signature: Signature) -> None:
        self.code, self.ours = code, ours
        self._sot_guard, self._signature = sot_guard, signature

    @property
    def is_dead(self) -> bool:
        """Whether it guards the identity of an object that is gone."""
        return any(extern.is_dead for extern in self.ours.guards.objects.values())

    def disagreement(self, frame: Any, holds: bool) -> str | None:
        """What SOT's guard makes of the call, if that differs by more than was meant."""
        theirs = False
        with contextlib.suppress(Exception):
            theirs = bool(self._sot_guard(frame))
        if holds and not theirs and not self.ours.is_laxer:
            return "SOT rejects a call that guardgen accepts"
        if theirs and not holds and not self.is_dead and self._stricter.choose(frame):
            return "SOT accepts a call that guardgen rejects"
        return None

    @cached_property
    def _stricter(self) -> Selector:
        return Selector(self._signature, {self.ours.stricter: True})


class Site(tuple[Any, Any]):
    """Stands in SOT's cache for its list of entries and its tree, and so goes when they do."""

    selector: Selector

    def start(self, host: Host, frame: Any, is_new: bool) -> None:
        """Unless it `is_new`, SOT made its entries for frames that are gone."""
        self._host, self._signature = host, Signature(frame.f_code)
        self._record = host.record(frame.f_code.co_name)
        self._record.entries = 0
        self.entries: list[Entry] = []
        for code, guard in self[0]:
            if is_new:
                self.add(code, guard, frame)
            else:
                self._keep(code, guard, frame, "it was compiled before `accelerate`")

    def add(self, code: Any, guard: Any, frame: Any) -> None:
        """Take in the entry that SOT has just made for the frame."""
        try:
            entry = Entry(code, guard, translate(guard, frame, self._signature), self._signature)
            selector = self._selector_with(entry)
            if selector.choose(frame) is not code:
                raise Untranslatable("its generated guards reject the call that it was made for")
        except Exception as error:
            return self._keep(code, guard, frame, error)
        self._record.entries += 1
        self._use(entry, selector)

    def audit(self, frame: Any, chosen: Any) -> None:
        for number, entry in enumerate(self.entries):
            if words := entry.disagreement(frame, entry.code is chosen):
                raise AuditError(f"in entry {number} of {self._record.function}, {words}")
            if entry.code is chosen:
                return

    def _keep(self, code: Any, guard: Any, frame: Any, why: str | Exception) -> None:
        """The generated function calls SOT's guard, in its turn."""
        self._host.record(self._record.function).keep(why)
        entry = Entry(code, guard, delegate(guard, frame, self._signature), self._signature)
        self._use(entry, self._selector_with(entry))

    def _selector_with(self, new: Entry) -> Selector:
        entries = [*(entry for entry in self.entries if not entry.is_dead), new]
        return Selector(self._signature, {entry.ours.guards: entry.code for entry in entries})

    def _use(self, entry: Entry, selector: Selector) -> None:
        self.entries.append(entry)
        self.selector, self._record.spec = selector, selector.spec
        self._host.build(self._record, self._build_natively)

    def _build_natively(self) -> None:
        """Entries that come faster than the compiler works share one build."""
        if (selector := self.selector).backend != "c":
            selector.build("c")
