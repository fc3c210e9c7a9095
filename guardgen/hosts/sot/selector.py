"""One generated function that chooses among the cache entries of a code object."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from guardgen import live
from guardgen.guards.clauses import names_in
from guardgen.guards.guardset import GuardSet, merged, prepared
from guardgen.hosts.sot.frames import Signature


class Selector:
    """`choose(frame)` gives the outcome of the first guards that hold, or None.

    It starts as Python, which takes no compiler. It holds guarded objects as the guards do.
    """

    choose: Callable[[Any], Any]

    def __init__(self, signature: Signature, outcomes: Mapping[GuardSet, object]) -> None:
        used = {name for guards in outcomes for c in guards.clauses for name in names_in(c)}
        parameters = tuple(p for p in next(iter(outcomes)).parameters if p.name in used)
        sets = [replace(guards, parameters=parameters) for guards in outcomes]
        self.spec, self._externs = merged({f"entry_{n}": each for n, each in enumerate(sets)})
        self._signature = signature
        self._outcomes = dict([(None, None), *enumerate(outcomes.values())])
        self.build("python")

    def build(self, backend: str) -> None:
        (frame,) = self.spec.frames
        guard = getattr(live.compile(self.spec, backend, prepared(self._externs)), frame.name)
        names = [parameter.name for parameter in frame.parameters]
        self.choose = self._signature.caller(guard, names, self._outcomes)
        self.backend = backend
