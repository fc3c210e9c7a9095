"""The words of a refusal. Its hint is an option that is enough to make the call go through."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from guardgen.guards.plain import is_plain
from guardgen.guards.trace import Trace, UnguardableError
from guardgen.runtime.access import stored_items

DEEPEST = 90  # reads in one source; a spec allows 100
MOST_GUARDS = 100_000

_STEP = re.compile(r"(?=[.\[])")


def hidden_state(refused: Sequence[tuple[Trace, str]]) -> UnguardableError:
    """For all the values at once, so that following the hint does not lead to the next refusal."""
    trace, why = refused[0]
    paths = list(dict.fromkeys(trace.path for trace, _ in refused))
    return trace.refusal(
        f"{why}. If compiled code cannot depend on that, pass constant={paths!r} to guard identity"
        " alone; or give the type a rule with guardgen.jit.register"
    )


def too_deep(trace: Trace) -> UnguardableError:
    """The hint names where the repeating part of the path starts."""
    steps = _STEP.split(trace.path)
    counts = Counter(steps)
    start = next((n for n, step in enumerate(steps) if n and counts[step] > 2), 1)
    return trace.refusal(f"it is nested too deeply. {_opaque(''.join(steps[:start]))}")


def is_too_large(container: Any, is_by_value: bool) -> bool:
    """Whether a count of the containers and objects in it shows as much, in far less time."""
    seen, pending, count = set(), [container], 0
    while pending and count <= MOST_GUARDS:
        if id(value := pending.pop()) not in seen:
            seen.add(id(value))
            items = list(stored_items(value)) if type(value) in (list, tuple, dict) else []
            inner = [item for item in items if not is_plain(item)]
            count += 1 + (len(items) - len(inner) if inner or not is_by_value else 0)
            pending += inner
    return count > MOST_GUARDS


def too_large(trace: Trace, paths: Collection[str] = ()) -> UnguardableError:
    """The hint names the last object on the way to this one that most of these paths are below."""
    path, *steps = _STEP.split(trace.path)
    for step in steps:
        if 2 * sum(other.startswith(path + step) for other in paths) < len(paths):
            break
        path += step
    return trace.refusal(f"the call needs more than {MOST_GUARDS:,} guards. {_opaque(path)}")


def _opaque(path: str) -> str:
    return f"If what it holds never changes, pass opaque={[path]!r} to guard its identity alone"
