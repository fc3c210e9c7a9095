"""The cache entries of one code object."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

from guardgen.dispatch import Entry
from guardgen.errors import AuditError
from guardgen.hosts.host import Host
from guardgen.hosts.report import Origin, Record, Untranslatable
from guardgen.hosts.sot.frames import Signature
from guardgen.hosts.sot.selector import Selector, tester
from guardgen.hosts.sot.translate import Translation, delegate, translate


class SotEntry:
    """What an audit needs of one cache entry."""

    def __init__(self, code: Any, sot_guard: Any, ours: Translation, signature: Signature) -> None:
        self.code, self.ours = code, ours
        self._sot_guard, self._signature = sot_guard, signature

    @property
    def is_dead(self) -> bool:
        """Whether it guards the identity of an object that is gone."""
        return any(extern.is_dead for extern in self.ours.guards.objects.values())

    def disagreement(self, frame: Any, is_chosen: bool) -> str | None:
        """What SOT's guard makes of the call, if that differs by more than was meant."""
        theirs = False
        with contextlib.suppress(Exception):
            theirs = bool(self._sot_guard(frame))
        if is_chosen and not theirs and not self.ours.is_laxer:
            return "SOT rejects a call that guardgen accepts"
        if theirs and not is_chosen and not self.is_dead and self._stricter(frame) is not None:
            return "SOT accepts a call that guardgen rejects"
        return None

    @cached_property
    def _stricter(self) -> Callable[[Any], int | None]:
        return tester(self.ours.stricter, self._signature)


class Site(tuple[Any, Any]):
    """Stands in SOT's cache for its list of entries and its tree, and so goes when they do."""

    selector: Selector

    def start(self, host: Host, frame: Any, is_new: bool) -> None:
        """Unless it `is_new`, SOT made its entries for frames that are gone."""
        self._host, self._signature = host, Signature(frame.f_code)
        owner = type(frame.f_locals["self"]).__name__ if "self" in frame.f_locals else ""
        self._record = host.record(Origin.of(frame.f_code, owner))
        self._record.entries = 0
        self._kept: list[Record] = []
        self.entries: list[SotEntry] = []
        self.selector = Selector(self._signature, on_built=self._note_build)
        for code, guard in self[0]:
            if is_new:
                self.add(code, guard, frame)
            else:
                why, cure = "it was compiled before `accelerate`", "call `accelerate` first"
                self._keep(code, guard, frame, why, cure)

    def add(self, code: Any, guard: Any, frame: Any) -> None:
        """Take in the entry that SOT has just made for the frame."""
        try:
            ours = translate(guard, frame, self._signature)
            if tester(ours.guards, self._signature)(frame) is None:
                raise Untranslatable("its generated guards reject the call that it was made for")
        except Exception as error:
            return self._keep(code, guard, frame, error)
        self._record.entries += 1
        self._use(SotEntry(code, guard, ours, self._signature), self._record.counts)

    def audit(self, frame: Any, chosen: Any) -> None:
        """Where several entries hold, any of them may be chosen."""
        for number, entry in enumerate(self.entries):
            is_judged = chosen is None or entry.code is chosen
            if is_judged and (words := entry.disagreement(frame, chosen is not None)):
                raise AuditError(f"in entry {number} of {self._record.function}, {words}")

    def _keep(
        self, code: Any, guard: Any, frame: Any, why: str | Exception, cure: str = ""
    ) -> None:
        """The generated function calls SOT's guard, in its turn."""
        self._use(SotEntry(code, guard, delegate(guard, frame, self._signature), self._signature))
        self._kept.append(self._host.record(self._record.origin))
        self._kept[-1].keep(why, cure)

    def _use(self, entry: SotEntry, counter: Any = None) -> None:
        self.entries.append(entry)
        self._record.begin()
        self.selector.add(entry.ours.guards, entry.code, counter)
        self._record.spec = self.selector.spec

    def _note_build(self, entry: Entry, failure: Exception | None) -> None:
        if failure:
            self._host.keep_from_background(self._record, failure)
        elif self._host.is_open and all(entry.is_native for entry in self.selector.entries):
            self._record.replace()
