"""What a miss leads to: note why, take the guards, and run the user's compiler under a watch."""

from __future__ import annotations

import contextlib
import itertools
import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from guardgen.evaluate.wording import Reason
from guardgen.guards.clauses import Clause
from guardgen.guards.externs import Externs
from guardgen.guards.guardset import GuardSet
from guardgen.jit.advice import Adviser
from guardgen.jit.attempt import Attempt
from guardgen.jit.policy import Options
from guardgen.jit.reading.changes import Change
from guardgen.jit.reasons import why_not

log = logging.getLogger("guardgen.jit")

Revise = Callable[[GuardSet | None], object]

_HISTORY = 64
_NEAREST_OF = 32  # the latest entries, among which one is blamed for a miss


@dataclass(frozen=True)
class Settings:
    """The arguments of `specialize`."""

    compiler: Callable[..., Any]
    dynamic: Callable[..., Any] | None
    options: Options
    limit: int
    hot: int
    backend: str
    unsafe_relax_after: int | None


@dataclass(frozen=True)
class Recompile:
    """Why the compiler was called. It is only text, so it keeps nothing alive."""

    number: int
    cause: str
    reason: Reason | None = None  # the guard that failed in the nearest entry, and what it saw

    def __str__(self) -> str:
        return f"#{self.number}: {self.cause}" + (f": {self.reason}" if self.reason else "")


class Compiled(NamedTuple):
    guards: GuardSet | None  # None if the code is only good for this call
    target: Callable[..., Any]
    replaces: tuple[str, ...]  # the entries that this one makes useless
    call: Callable[[Revise | None], Any]
    """Makes the call that missed. If that shows more, the entry is given other guards, or None."""


class Compiler:
    """Makes the entries of one function. One thread at a time may compile with it."""

    def __init__(self, fn: Callable[..., Any], settings: Settings) -> None:
        self.recompiles: deque[Recompile] = deque(maxlen=_HISTORY)
        self.compiles = 0
        self.last_loss = "the first call"  # the reason to give when there is no entry to blame
        self.doubtful: set[Clause] = set()  # those that have told two calls apart
        self._fn, self._settings = fn, settings
        self._pool = Externs()
        self._adviser = Adviser(str(getattr(fn, "__qualname__", type(fn).__name__)))
        self._paths: Mapping[str, str] = {}  # of the sources in the latest guards
        self._restored: set[str] = set()  # paths that the compiler seems to set and put back

    def compile(
        self, entries: Mapping[str, GuardSet], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Compiled:
        """For a call that these entries, by name and oldest first, have all missed.

        The caller must test the guards on this call, and keep the entry only if they hold.
        """
        settings, replaces = self._settings, tuple[str, ...]()
        with contextlib.ExitStack() as stack:
            attempt = Attempt(self._fn, args, kwargs, settings.options, self._pool)
            stack.callback(attempt.close)
            attempt.begin()
            if entries and next(iter(entries.values())).parameters != attempt.builder.parameters:
                self.last_loss = "the function's signature changed"
                entries, replaces = {}, tuple(entries)
            nearest = self._record(entries, attempt)
            if (
                settings.dynamic
                and (merged := attempt.widen(settings.dynamic, entries)) is not None
            ):
                replaces = merged
            else:
                attempt.compile(settings.compiler)
            guards = self._settled(attempt, attempt.finish())
            if settings.unsafe_relax_after and nearest and guards:
                self.doubtful |= {*nearest.clauses} ^ {*guards.clauses}
            self._adviser.note_costly(attempt.builder.costly)
            target = attempt.target
            if guards is None or not attempt.may_trace_later:
                return Compiled(guards, target, replaces, lambda _: target(*args, **kwargs))
            stack.pop_all()

        def call(revise: Revise | None) -> Any:
            with contextlib.closing(attempt):
                if revise is None:
                    return target(*args, **kwargs)
                result, revised = attempt.watch_first_call()
                if revised:
                    revise(self._settled(attempt, revised))
            return result

        return Compiled(guards, target, replaces, call)

    def note_stale(self, guards: GuardSet, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """The guards that `compile` just gave do not hold for the call that they were made for."""
        if found := why_not(guards, args, kwargs):
            self.last_loss = f"a guard stopped holding in the compiler: {found.reason}"
            self._adviser.blame(found.path, self.last_loss, found.miss)

    def _settled(self, attempt: Attempt, guards: GuardSet) -> GuardSet | None:
        """None if a value was not what it is now when the function read it.

        Where the function did not change it, another thread did, or else the compiler does so
        every time and puts it back. Only the second shows again.
        """
        self._paths = guards.origin.paths
        changed = attempt.builder.settling.changed
        paths = [p for p in changed if changed[p] is Change.BY_THE_CALL or p not in self._restored]
        if not paths:
            return guards
        self._restored.update(paths)
        self.last_loss = f"`{paths[0]}` changed in the compiler, after the function had read it"
        self._adviser.blame(paths[0], "each run changes it")
        return None

    def _record(self, entries: Mapping[str, GuardSet], attempt: Attempt) -> GuardSet | None:
        """Note why the compiler runs, and give the entry that came nearest to holding."""
        self.compiles += 1
        recompile, found, nearest = Recompile(self.compiles, self.last_loss), None, None
        if entries:
            clauses = frozenset(attempt.builder.recorded())
            hashes = frozenset(map(hash, clauses))
            latest = itertools.islice(reversed([*entries]), _NEAREST_OF)
            name = min(latest, key=lambda each: len(hashes - entries[each].hashes))
            found = why_not(entries[name], attempt.args, attempt.kwargs, known=clauses)
            recompile = replace(recompile, cause=f"{name} missed", reason=found and found.reason)
            nearest = entries[name]
        self.recompiles.append(recompile)
        log.debug("compiling %s %s", attempt.builder.name, recompile)
        if found:
            self._adviser.blame(found.path, str(found.reason), found.miss)
        elif self.last_loss.endswith("` died"):
            source = self.last_loss.split("`")[1]
            self._adviser.blame(self._paths.get(source, source), "it is a new object each time")
        return nearest
