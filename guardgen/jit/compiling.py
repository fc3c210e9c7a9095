"""What a miss leads to: take the guards, note why, and run the user's compiler."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from guardgen.environment import redacted
from guardgen.evaluate.display import show
from guardgen.evaluate.explanation import explain_frame
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.wording import Reason
from guardgen.guards.clauses import Clause
from guardgen.guards.externs import Externs
from guardgen.guards.guardset import GuardSet, prepared
from guardgen.jit.builder import Builder
from guardgen.jit.policy import Options
from guardgen.jit.shapes import Shapes, widened

log = logging.getLogger("guardgen.jit")

_HISTORY = 64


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
    guards: GuardSet
    target: Callable[..., Any]
    replaces: tuple[str, ...]  # the entries that this one makes useless


class Compiler:
    """Makes the entries of one function. One thread at a time may use it."""

    def __init__(self, fn: Callable[..., Any], settings: Settings) -> None:
        self.recompiles: deque[Recompile] = deque(maxlen=_HISTORY)
        self.compiles = 0
        self.last_loss = "the first call"  # the reason to give when there is no entry to blame
        self.doubtful: set[Clause] = set()  # those that have told two calls apart
        self._fn, self._settings = fn, settings
        self._pool = Externs()

    def compile(
        self, entries: Mapping[str, GuardSet], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Compiled:
        """For a call that these entries, by name and oldest first, have all missed.

        The caller must test the guards on this call, and keep the entry only if they hold.
        """
        settings, replaces = self._settings, tuple[str, ...]()
        with Builder(self._fn, args, kwargs, settings.options, self._pool) as builder:
            builder.guard_call()
            guards, sources = builder.finish(), builder.deduction.sources()
        if entries and next(iter(entries.values())).parameters != guards.parameters:
            self.last_loss = "the function's signature changed"
            entries, replaces = {}, tuple(entries)
        self._record(entries, guards, args, kwargs)
        for name in reversed(list(entries)) if settings.dynamic else ():
            if settings.dynamic and (wide := widened(entries[name], guards)):
                target = settings.dynamic(self._fn, Shapes(wide, sources), *args, **kwargs)
                if target is not None:
                    return Compiled(wide, _callable(target), (name,))
                break
        return Compiled(guards, _callable(settings.compiler(self._fn, *args, **kwargs)), replaces)

    def note_stale(self, guards: GuardSet, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """The guards that `compile` just gave do not hold for the call that they were made for."""
        reason = _why_not(guards, args, kwargs)
        self.last_loss = f"a guard stopped holding in the compiler: {reason}"

    def _record(
        self,
        entries: Mapping[str, GuardSet],
        guards: GuardSet,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self.compiles += 1
        recompile = Recompile(self.compiles, self.last_loss)
        if entries:
            name = min(
                reversed(list(entries)), key=lambda n: len(entries[n].hashes - guards.hashes)
            )
            reason = _why_not(entries[name], args, kwargs)
            recompile = Recompile(self.compiles, f"{name} missed", reason)
            if self._settings.unsafe_relax_after:
                self.doubtful |= {*entries[name].clauses} ^ {*guards.clauses}
        self.recompiles.append(recompile)
        log.debug("compiling %s %s", guards.name, recompile)


def _callable(target: Any) -> Callable[..., Any]:
    if not callable(target):
        raise TypeError(f"the compiler returned {show(target)}, which is not callable")
    return target  # type: ignore[no-any-return]


def _why_not(guards: GuardSet, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Reason | None:
    spec = guards.spec
    operands = Operands(spec, prepared(guards.objects))
    for reason in explain_frame(spec.frames[0], operands, args, kwargs).reasons:
        return Reason(reason.source, redacted(reason.expected), redacted(reason.actual))
    return None
