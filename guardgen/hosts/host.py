"""What every host does alike: opening and closing, builds, warnings, the report and the export."""

from __future__ import annotations

import abc
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from guardgen.dispatch import background
from guardgen.errors import NotAcceleratedWarning
from guardgen.hosts.export import export
from guardgen.hosts.report import Ledger, Origin, Record, Report, State

_CLOSED_EARLY = "the host was closed before the build was done"


class Host(abc.ABC):
    """A JIT compiler whose guards are being replaced.

    A subclass hooks into the compiler, calls `record` for the cache entries that it sees, and then
    either `build`, or `keep` on the record.
    """

    title: ClassVar[str] = "the host"
    """What warnings call the compiler."""

    def __init__(self, audit: bool) -> None:
        self.audit = audit
        self._users = 0
        self._ledger = Ledger(self.warn)
        self._open_at_closing: list[Record] = []  # which can still be exported
        self._warned: set[str] = set()
        self._raised_in_background: list[NotAcceleratedWarning] = []

    @abc.abstractmethod
    def install(self) -> None:
        """Hook into the compiler."""

    @abc.abstractmethod
    def uninstall(self) -> None:
        """Remove the hooks, and put every cache entry back on the compiler's own guards."""

    @property
    def is_open(self) -> bool:
        return self._users > 0

    def open(self) -> None:
        if not self.is_open:
            try:
                self.install()
            except BaseException:  # such as a warning that was made an error
                self.uninstall()
                raise
        self._users += 1

    def close(self) -> None:
        """Undo one `accelerate`. The last one gives the compiler its own guards back."""
        if not self.is_open:
            return
        self._users -= 1
        if not self.is_open:
            self._open_at_closing = self._ledger.records()
            for record in self._open_at_closing:
                if record.state is State.BUILDING:
                    record.keep(_CLOSED_EARLY, warn=False)
            self.uninstall()

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def record(self, origin: Origin | str) -> Record:
        """A new line in the report. The host does not keep the record, or its spec, alive."""
        return Record(Origin(origin) if isinstance(origin, str) else origin, self._ledger)

    def warn(self, reason: str, cure: str = "", origin: Origin | None = None) -> None:
        """Say that the compiler's own guards stay in use, once for each reason."""
        headline = reason.partition("\n")[0]
        if headline in self._warned:
            return
        self._warned.add(headline)
        subject = f" for {origin.name}" if origin else ""
        message = f"{self.title} keeps its own guards{subject}: {reason}"
        message += f"\n  hint: {cure}" if cure else ""
        file, line = (origin.file, origin.line) if origin and origin.file else ("guardgen", 0)
        warnings.warn_explicit(message, NotAcceleratedWarning, file, line)

    def build(self, record: Record, job: Callable[[], object]) -> None:
        """Run in the background a job that compiles the guards and puts them to use.

        The record is then replaced, unless the job raised or had it kept.
        """

        def attempt() -> None:
            try:
                if self.is_open:
                    job()
            except Exception as error:
                self.keep_from_background(record, error)
            if not self.is_open and record.state is State.BUILDING:
                record.keep(_CLOSED_EARLY, warn=False)
            elif record.state is State.BUILDING:
                record.replace()

        record.begin()
        background.submit(attempt)

    def keep_from_background(self, record: Record, why: str | Exception, cure: str = "") -> None:
        """As `record.keep`, where nobody would see it raise. `wait` raises instead."""
        try:
            record.keep(why, cure, warn=self.is_open)
        except NotAcceleratedWarning as warning:
            self._raised_in_background.append(warning.with_traceback(None))

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the builds in flight are in use. False if the time ran out first."""
        is_done = background.wait(timeout)
        if self._raised_in_background:
            raise self._raised_in_background.pop(0)
        return is_done

    def report(self) -> Report:
        """What became of the cache entries so far, and how many lookups they have had."""
        return self._ledger.report(is_closed=not self.is_open)

    def export(self, directory: str | os.PathLike[str]) -> list[Path]:
        """Write the guards as spec files, named after their functions in the order compiled."""
        records = self._ledger.records()
        return export(Path(directory), [(r.function, r.spec) for r in records if r.spec])
