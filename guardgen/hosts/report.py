"""What became of a host's cache entries."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from guardgen.errors import BuildError
from guardgen.spec.model import Spec


class Untranslatable(Exception):
    """A guard that has no sure meaning as a spec. The message goes into the report."""


class State(enum.Enum):
    BUILDING = enum.auto()
    REPLACED = enum.auto()
    KEPT = enum.auto()


@dataclass
class Record:
    """Cache entries that share one generated function. It refers to none of the user's objects."""

    function: str
    entries: int = 1
    spec: Spec | None = None
    state: State = State.BUILDING
    reason: str = ""

    def begin(self) -> None:
        self.state = State.BUILDING

    def replace(self) -> None:
        self.state = State.REPLACED

    def keep(self, why: str | Exception) -> None:
        """Note that the host's own guards stay."""
        is_worded = isinstance(why, str | Untranslatable | BuildError)
        self.reason = str(why) if is_worded else f"{type(why).__name__}: {why}"
        self.state = State.KEPT


@dataclass(frozen=True, repr=False)
class Report:
    """Counts of cache entries, with the function and the reason for those that were kept."""

    replaced: int
    kept: int
    building: int
    reasons: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, records: Iterable[Record]) -> Report:
        counts: Counter[State] = Counter()
        reasons: dict[tuple[str, str], None] = {}
        for record in records:
            counts[record.state] += record.entries
            if record.state is State.KEPT:
                reasons[record.function, record.reason] = None
        return cls(counts[State.REPLACED], counts[State.KEPT], counts[State.BUILDING], (*reasons,))

    def __repr__(self) -> str:
        summary = f"cache entries: {self.replaced} replaced, {self.kept} kept"
        if self.building:
            summary += f", {self.building} building"
        return "\n".join([summary, *(f"  kept {name}: {why}" for name, why in self.reasons)])
