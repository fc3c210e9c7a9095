"""A dispatcher that takes a SOT frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from guardgen.dispatch import Dispatcher, Entry
from guardgen.guards.clauses import names_in
from guardgen.guards.guardset import GuardSet, merged
from guardgen.hosts.sot.frames import Signature
from guardgen.spec.model import Spec


class Selector:
    """`choose(frame)` gives the outcome of guards that hold, or None.

    It reads from the frame only the locals that some guard mentions.
    """

    choose: Callable[[Any], Any]

    def __init__(self, signature: Signature, **options: Any) -> None:
        """The options are the dispatcher's."""
        self._signature = signature
        self._used: set[str] = set()
        self._parameters: list[str] = []
        self._all: dict[Entry, GuardSet] = {}  # each with all its parameters
        self._options = options
        self._dispatcher = self._new_dispatcher()

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self._dispatcher.entries

    @property
    def spec(self) -> Spec:
        return merged({f"entry_{n}": entry.guards for n, entry in enumerate(self.entries)})[0]

    def add(self, guards: GuardSet, outcome: object, counter: Any = None) -> None:
        kept = [(self._all[entry], entry.target, entry.counter) for entry in self.entries]
        if self._used.issuperset(_mentioned(guards)):
            self._all, kept = {entry: self._all[entry] for entry in self.entries}, []
        else:  # all entries must take the same arguments
            self._used |= _mentioned(guards)
            self._parameters = [p.name for p in guards.parameters if p.name in self._used]
            self._dispatcher.remove(*self.entries)
            self._all, self._dispatcher = {}, self._new_dispatcher()
        for each, target, count in [*kept, (guards, outcome, counter)]:
            entry = self._dispatcher.add(_narrowed(each, self._used), target, counter=count)
            self._all[entry] = each

    def _new_dispatcher(self) -> Dispatcher:
        parameters = self._parameters

        def point_at(front: Callable[..., Any]) -> None:
            if parameters is self._parameters:  # a build for an earlier dispatcher may end late
                self.choose = self._signature.caller(front, parameters)

        return Dispatcher(None, point_at, calls=False, **self._options)


def tester(guards: GuardSet, signature: Signature) -> Callable[[Any], int | None]:
    """A function of a frame that gives None unless the guards hold."""
    narrowed = _narrowed(guards, _mentioned(guards))
    return signature.caller(narrowed.compile(), [p.name for p in narrowed.parameters])


def _mentioned(guards: GuardSet) -> set[str]:
    names = {name for clause in guards.clauses for name in names_in(clause)}
    return names.intersection(parameter.name for parameter in guards.parameters)


def _narrowed(guards: GuardSet, used: set[str]) -> GuardSet:
    return replace(guards, parameters=tuple(p for p in guards.parameters if p.name in used))
