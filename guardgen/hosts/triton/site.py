"""What the host keeps on a kernel: its forms of call, and the launches that missed."""

from __future__ import annotations

import weakref
from array import array
from functools import partial
from typing import Any, NamedTuple

from guardgen.hosts.report import Record
from guardgen.hosts.triton.forms import Form

ATTRIBUTE = "_guardgen"
"""Where a kernel has its site, so that the two are collected together."""

_MOST_PROMPT_LOOKS = 16  # after so many entries for one compiled kernel, new ones come slowly


class Seen(NamedTuple):
    """A compiled kernel that Triton has launched itself. The launcher counts those launches."""

    compiled: weakref.ref[Any]
    misses: memoryview
    counts: memoryview  # of its latest record
    kept: dict[str, Record]  # by reason
    latest: Record | None = None
    charges: int = 0


class Site(NamedTuple):
    """The launcher reads it."""

    forms: list[Form]
    seen: dict[int, Seen]  # by address

    def form(self, binder: Any, positional: int, keywords: tuple[str, ...]) -> Form:
        if not (form := next((it for it in self.forms if it[:2] == (positional, keywords)), None)):
            self.forms.append(form := Form.of(binder, positional, keywords))
        return form

    def sighting(self, compiled: Any) -> Seen:
        seen = self.seen.get(id(compiled))
        if seen is None or seen.compiled() is not compiled:
            misses, counts = memoryview(array("Q", [0])), memoryview(array("Q", [0, 0]))
            forget = partial(self.seen.pop, id(compiled))  # given the reference as the default
            seen = self.seen[id(compiled)] = Seen(weakref.ref(compiled, forget), misses, counts, {})
        return seen

    def charge(self, compiled: Any, record: Record) -> None:
        """Count the compiled kernel's further misses as this record's fallbacks."""
        seen = self.sighting(compiled)
        if seen.latest is record:
            return
        if seen.charges < _MOST_PROMPT_LOOKS:  # a look has paid, so the next may
            seen.misses[0] = 0
        counts = memoryview(record.counts)
        self.seen[id(compiled)] = seen._replace(
            counts=counts, latest=record, charges=seen.charges + 1
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A kernel that is pickled or deeply copied starts afresh."""
        return type(None), ()
