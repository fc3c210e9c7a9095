"""One specialisation in a dispatcher."""

from __future__ import annotations

import sys
import weakref
from array import array
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from guardgen import inprocess
from guardgen.evaluate.operands import Operands
from guardgen.guards.clauses import names_in, sources_of
from guardgen.guards.guardset import GuardSet, prepared
from guardgen.pattern import Filling, Pattern, extract


class Entry:
    """A target, such as compiled code, and the guards under which it serves a call."""

    check: Callable[..., int | None]
    """The guards alone: 0 if they hold. It is generated Python until the entry is native."""

    def __init__(self, name: str, guards: GuardSet, target: Any, counter: Any = None) -> None:
        """The first item of `counter`, an `array("Q")`, is where C and Python count its uses."""
        self.name, self.guards = name, guards
        self.target = target  # None once the entry is removed
        self.is_native = False
        self.words: bytes | None = None  # its constants, once `check` is C
        self.counter = memoryview(counter or array("Q", [0]))
        self._spec = guards.spec
        self.operands = Operands(self._spec, prepared(guards.objects))
        self._watches: list[weakref.ref[Any]] = []

    @property
    def uses(self) -> int:
        return self.counter[0]

    @uses.setter
    def uses(self, count: int) -> None:
        self.counter[0] = count

    @cached_property
    def parts(self) -> tuple[Pattern, Filling]:
        return extract(self._spec, has_rows=True)

    def check_in_python(self) -> None:
        guards = inprocess.bind_python(self._spec, self.operands)
        self.check = getattr(guards, self.guards.name)

    def watch(self, on_death: Callable[[Entry, str], object]) -> None:
        """Have `on_death` called with this entry and a source, when that source's object dies."""
        entry, method = weakref.ref(self), weakref.WeakMethod(on_death)

        def report(name: str, reference: object) -> None:
            if not sys.is_finalizing() and (this := entry()) and (tell := method()):
                tell(this, this._source_of(name))

        for name, extern in self.guards.objects.items():
            if type(extern.get) is weakref.ref and (value := extern.get()) is not None:
                self._watches.append(weakref.ref(value, partial(report, name)))

    def _source_of(self, extern: str) -> str:
        clause = next(clause for clause in self.guards.clauses if extern in names_in(clause))
        return sources_of(clause)[0].text

    def __repr__(self) -> str:
        return f"<entry {self.name}: {len(self.guards.clauses)} guards>"
