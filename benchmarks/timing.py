"""Time statements against each other, in turns, in one process."""

import statistics
import timeit
from typing import Any, NamedTuple

_ROUNDS = 25
_SECONDS_A_ROUND = 0.01


class Result(NamedTuple):
    """Seconds for one call. Without a peer, guardgen's own time is the figure."""

    case: str
    ours: float
    peer: float | None = None


def race(statements: list[str], names: dict[str, Any], calls: int = 1) -> list[float]:
    """The median time of each statement, over `calls`. The names are local variables to it."""
    setup = "; ".join(f"{name} = names[{name!r}]" for name in names)
    timers = [timeit.Timer(statement, setup, globals={"names": names}) for statement in statements]
    loops = [_loops_for(timer) for timer in timers]
    rounds = [[t.timeit(n) / n for t, n in zip(timers, loops, strict=True)] for _ in range(_ROUNDS)]
    return [statistics.median(times) / calls for times in zip(*rounds, strict=True)]


def versus(case: str, ours: str, peer: str, names: dict[str, Any], calls: int = 1) -> Result:
    return Result(case, *race([ours, peer], names, calls))


def extremes(case: str, results: list[Result]) -> list[Result]:
    """Of many results, only those with the median ratio and with the worst."""
    ranked = sorted(results, key=lambda result: (result.peer or 0) / result.ours)
    chosen = {"median": ranked[len(ranked) // 2], "worst": ranked[0]}
    return [r._replace(case=f"{case}, the {rank}: {r.case}") for rank, r in chosen.items()]


def _loops_for(timer: timeit.Timer) -> int:
    loops = 1
    while (elapsed := timer.timeit(loops)) < _SECONDS_A_ROUND / 4:
        loops *= 4
    return max(1, round(loops * _SECONDS_A_ROUND / elapsed))


def duration(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, size = next((pair for pair in units if seconds >= pair[1]), units[-1])
    return f"{seconds / size:.3g} {unit}"
