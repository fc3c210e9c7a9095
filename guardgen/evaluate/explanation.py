"""Why a call selects the entry that it does."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from types import BuiltinFunctionType
from typing import Any

from guardgen.evaluate.display import show
from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.wording import Reason, reason_for
from guardgen.spec.model import Frame


@dataclass(frozen=True, repr=False)
class Explanation:
    """What became of each entry in one call. Print it."""

    frame: str
    names: tuple[str, ...]
    entry: int | None  # the first that holds
    reasons: tuple[Reason, ...]  # for each entry before that one, or for all on a miss
    result: str | None = None  # what its `returns` gave, as text

    def __str__(self) -> str:
        answer = "no entry" if self.entry is None else self._label(self.entry, self.entry)
        lines = [f"{self.frame}: {answer} holds"]
        # Entries below a node that fails share its reason, which is said once.
        for reason, group in itertools.groupby(enumerate(self.reasons), lambda pair: pair[1]):
            entries = [entry for entry, _ in group]
            lines.append(f"  {self._label(entries[0], entries[-1])}: missed")
            lines += [f"    {line}" for line in str(reason).splitlines()]
        if self.entry is not None:
            returns = f", and returns {self.result}" if self.result else ""
            lines.append(f"  {self._label(self.entry, self.entry)}: holds{returns}")
            if self.entry + 1 < len(self.names):
                lines.append(f"  {self._label(self.entry + 1, len(self.names) - 1)}: not tried")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return str(self)

    def _label(self, first: int, last: int) -> str:
        if first == last:
            return f"entry {first} ({self.names[first]})"
        names = self.names[first : last + 1]
        listed = ", ".join(names) if len(names) <= 4 else f"{names[0]}, ..., {names[-1]}"
        return f"entries {first} to {last} ({listed})"


def explain(guard: Callable[..., int | None], /, *args: Any, **kwargs: Any) -> Explanation:
    """Evaluate `guard(*args, **kwargs)` from top to bottom, and say why each entry missed.

    The guard is a function from `guardgen.compile`. Properties and predicates run as in a call.
    """
    return explain_frame(*_origin(guard), args, kwargs)


def explain_frame(
    frame: Frame, operands: Operands, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Explanation:
    entry, misses, result = Evaluator(frame, operands).trace(*args, **kwargs)
    unique = {id(miss): miss for miss in misses}
    reasons = {key: reason_for(miss, operands) for key, miss in unique.items()}
    returned = show(result) if frame.has_result and entry is not None else None
    in_order = tuple(reasons[id(miss)] for miss in misses)
    return Explanation(frame.name, frame.entry_names, entry, in_order, returned)


def _origin(guard: object) -> tuple[Frame, Operands]:
    """What `compile` attached. A native function cannot take attributes, but its `__self__` can."""
    owner = guard.__self__ if isinstance(guard, BuiltinFunctionType) else guard
    match getattr(owner, "__guardgen__", None):
        case (Frame() as frame, Operands() as operands):
            return frame, operands
    raise TypeError(
        f"cannot explain {show(guard)}, which does not carry its spec: pass a frame's function"
        " from guardgen.compile(guardgen.load(path)), which answers as a generated module does,"
        " or run `guardgen explain SPEC CALL`"
    )
