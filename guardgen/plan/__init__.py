"""The planner: one decision graph per frame."""

import warnings

from guardgen.errors import Problem, UnreachableEntryWarning
from guardgen.plan.expand import expand
from guardgen.plan.factor import factor
from guardgen.plan.graph import Plan
from guardgen.plan.reach import prune
from guardgen.plan.terms import interning
from guardgen.spec.model import Frame, Spec


@interning()
def plan(spec: Spec, frame: Frame, warns: bool = True) -> Plan:
    """Plan a frame. If it `warns`, that is of each entry that it can never return."""
    expanded = expand(spec, frame)
    root, dead = prune(expanded.root)
    if warns:
        _warn(frame, dead)
    return Plan(factor(root), expanded.symbols)


@interning()
def warn_of_unreachable(spec: Spec) -> None:
    for frame in spec.frames:
        _warn(frame, prune(expand(spec, frame).root)[1])


def _warn(frame: Frame, dead: dict[int, int | None]) -> None:
    entries = [node for node in frame.root.walk() if node.entries is None] if dead else []
    names = frame.entry_names
    for entry, hiding in sorted(dead.items()):
        why = "its checks cannot all hold" if hiding is None else f"{names[hiding]!r} comes first"
        message = f"entry {names[entry]!r} of {frame.name} can never be reached: {why}"
        warnings.warn(str(Problem(message, entries[entry].at)), UnreachableEntryWarning, 3)
