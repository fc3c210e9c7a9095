"""What became of a host's cache entries."""

from __future__ import annotations

import enum
import itertools
import weakref
from array import array
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import CodeType
from typing import NamedTuple

from guardgen.errors import BuildError
from guardgen.runtime.secrets import redacted
from guardgen.spec.model import Spec

CALLS, FALLBACKS = 0, 1
"""The items of `Record.counts`."""

_REMEMBERED = 100  # dropped entries that the report still names


class Untranslatable(Exception):
    """A guard that has no sure meaning as a spec. The message goes into the report."""


class State(enum.Enum):
    BUILDING = "building"
    REPLACED = "replaced"
    KEPT = "kept"


class Origin(NamedTuple):
    """Where an entry comes from. `owner` is the class of a method's `self`."""

    function: str
    file: str = ""
    line: int = 0
    owner: str = ""
    compile_id: str = ""

    @classmethod
    def of(cls, code: CodeType, owner: str = "", compile_id: str = "") -> Origin:
        return cls(code.co_name, code.co_filename, code.co_firstlineno, owner, compile_id)

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.function}" if self.owner else self.function


class Line(NamedTuple):
    """What the report says of one record."""

    origin: Origin
    state: State
    entries: int
    calls: int
    fallbacks: int
    reason: str
    note: str

    def __str__(self) -> str:
        origin = self.origin
        place = [f"{origin.file}:{origin.line}"] if origin.file else []
        place += [f"[{origin.compile_id}]"] if origin.compile_id else []
        counts = _counts(self.calls, self.fallbacks) if self.calls else ""
        words = "; ".join(filter(None, (self.reason, counts, self.note)))
        return " ".join([*place, self.state.value, origin.name]) + (f": {words}" if words else "")

    def totals(self) -> dict[str, int]:
        return {self.state.value: self.entries, "calls": self.calls, "fallbacks": self.fallbacks}


class Record:
    """Cache entries that share one generated function. It refers to none of the user's objects.

    It belongs to whatever stands for those entries, and takes the spec with it when that goes.
    Native code adds to `counts` in place: two `uint64_t`, at CALLS and FALLBACKS.
    """

    def __init__(self, origin: Origin, ledger: Ledger) -> None:
        self.origin, self._ledger = origin, ledger
        self.entries = 1
        self.spec: Spec | None = None
        self.state, self.reason = State.BUILDING, ""
        self.note = ""  # anything more that the report should say
        self.counts = array("Q", (0, 0))
        self.number = ledger.enter(self)

    def __del__(self) -> None:
        if self.state is State.BUILDING:
            self.keep("it was dropped before its build was done", warn=False)
        self._ledger.retire(self)

    @property
    def function(self) -> str:
        return self.origin.function

    def begin(self) -> None:
        self.state, self.reason = State.BUILDING, ""

    def replace(self) -> None:
        self.state, self.reason = State.REPLACED, ""

    def keep(self, why: str | Exception, cure: str = "", *, warn: bool = True) -> None:
        """Note that the host's own guards stay, and warn unless the reason was given before."""
        if isinstance(why, BuildError):  # no host lets its user choose a back end
            why = str(why).removesuffix(", or use the Python back end")
        is_worded = isinstance(why, str | Untranslatable)
        self.reason = redacted(str(why) if is_worded else f"{type(why).__name__}: {why}")
        self.state = State.KEPT
        if warn:
            self._ledger.warn(self.reason, cure, self.origin)

    def line(self) -> Line:
        calls, fallbacks = self.counts
        return Line(self.origin, self.state, self.entries, calls, fallbacks, self.reason, self.note)


class Ledger:
    """A host's records. Of those that are gone, the last few are named and the rest summed."""

    def __init__(self, warn: Callable[[str, str, Origin], None]) -> None:
        self.warn = warn
        self._numbers = itertools.count()
        self._alive: weakref.WeakValueDictionary[int, Record] = weakref.WeakValueDictionary()
        self._gone: deque[tuple[int, Line]] = deque()
        self._earlier: Counter[str] = Counter()

    def enter(self, record: Record) -> int:
        self._alive[number := next(self._numbers)] = record
        return number

    def retire(self, record: Record) -> None:
        """The collector may call this from any thread, at any point, so it takes no lock."""
        self._gone.append((record.number, record.line()))
        if len(self._gone) > _REMEMBERED:
            self._earlier.update(self._gone.popleft()[1].totals())

    def records(self) -> list[Record]:
        return [record for reference in self._alive.valuerefs() if (record := reference())]

    def report(self, is_closed: bool) -> Report:
        records = self.records()  # held, so that none is also among those that are gone
        lines = dict(self._gone.copy()) | {record.number: record.line() for record in records}
        return Report.of((lines[number] for number in sorted(lines)), self._earlier, is_closed)


@dataclass(frozen=True, repr=False)
class Report:
    """Counts of cache entries and of lookups, and a line for each entry in the order compiled."""

    replaced: int
    kept: int
    building: int
    calls: int
    fallbacks: int
    lines: tuple[Line, ...]
    is_closed: bool

    @classmethod
    def of(cls, lines: Iterable[Line], earlier: Counter[str], is_closed: bool) -> Report:
        named, totals = tuple(line for line in lines if line.entries), earlier.copy()
        for line in named:
            totals.update(line.totals())
        numbers = {key: totals[key] for key in ("calls", "fallbacks", *(s.value for s in State))}
        return cls(**numbers, lines=named, is_closed=is_closed)

    @property
    def reasons(self) -> tuple[tuple[str, str], ...]:
        """The function and the reason, for the entries that were kept."""
        kept = (line for line in self.lines if line.state is State.KEPT)
        return tuple(dict.fromkeys((line.origin.function, line.reason) for line in kept))

    def __repr__(self) -> str:
        summary = f"cache entries: {self.replaced} replaced, {self.kept} kept"
        if self.building:
            summary += f", {self.building} building"
        text = [summary, f"lookups: {_counts(self.calls, self.fallbacks)}"]
        text += (f"  {line}" for line in self.lines)
        if (
            unnamed := self.replaced
            + self.kept
            + self.building
            - sum(x.entries for x in self.lines)
        ):
            text.append(f"  and {unnamed:,} that were dropped earlier")
        if self.is_closed:
            text.append("closed: every entry is back on the host's own guards")
        return "\n".join(text)


def _counts(calls: int, fallbacks: int) -> str:
    return f"{calls:,} call{'s' * (calls != 1)}, {fallbacks:,} fallback{'s' * (fallbacks != 1)}"
