"""What every host does alike: opening and closing, builds, the report and the export."""

from __future__ import annotations

import abc
import os
from collections.abc import Callable
from pathlib import Path

from guardgen.build import background
from guardgen.build.atomic import write_atomically
from guardgen.hosts.report import Record, Report
from guardgen.names import Names


class Host(abc.ABC):
    """A JIT compiler whose guards are being replaced.

    A subclass hooks into the compiler, calls `record` for the cache entries that it sees, and then
    either `build`, or `keep` on the record.
    """

    def __init__(self, audit: bool) -> None:
        self.audit = audit
        self._users = 0
        self._records: list[Record] = []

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
            self.install()
        self._users += 1

    def close(self) -> None:
        """Undo one `accelerate`. The last one gives the compiler its own guards back."""
        if self.is_open:
            self._users -= 1
            if not self.is_open:
                self.uninstall()

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def record(self, function: str) -> Record:
        """A new line in the report, for a function of the user's."""
        return self.add(Record(function))

    def add(self, record: Record) -> Record:
        self._records.append(record)
        return record

    def build(self, record: Record, job: Callable[[], object]) -> None:
        """Run in the background a job that compiles the guards and puts them to use."""

        def attempt() -> None:
            if not self.is_open:
                return record.keep("the host was closed before the build began")
            try:
                job()
            except Exception as error:
                record.keep(error)
            else:
                record.replace()

        record.begin()
        background.submit(attempt)

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the builds in flight are in use. False if the time ran out first."""
        return background.wait(timeout)

    def report(self) -> Report:
        """What became of the cache entries so far. Printing it says why any was kept."""
        return Report.of(self._records)

    def export(self, directory: str | os.PathLike[str]) -> list[Path]:
        """Write the guards as spec files, named after their functions in the order compiled."""
        folder = Path(directory)
        folder.mkdir(parents=True, exist_ok=True)
        names = Names(lambda name: False, str.lower)
        files = {
            folder / f"{names.fresh(record.function, 'guards_')}.yaml": record.spec.dumps().encode()
            for record in self._records
            if record.spec
        }
        write_atomically(files)
        return list(files)
