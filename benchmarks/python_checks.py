"""Python back end, a call that makes one check. The peer is a hand-written lambda."""

from collections.abc import Iterator

import guardgen
from benchmarks.check_cases import CASES
from benchmarks.timing import Result, extremes, versus

_SPEC = "externs: [value]\nframes:\n  f:\n    signature: (x)\n    guards:\n      x: {}\n"


def run() -> Iterator[Result]:
    misses = []
    for case in CASES:
        if case.by_hand:
            value, x = case.make(), case.make()
            guard = guardgen.compile(
                guardgen.loads(_SPEC.format(case.checks)), externs={"value": value}
            ).f
            check = case.written_by_hand(value)
            assert guard(x) == 0 and check(x)
            assert guard(case.near_miss) is None and not check(case.near_miss)
            names = {"f": guard, "check": check, "x": x, "miss": case.near_miss}
            yield versus(case.name, "f(x)", "check(x)", names)
            misses.append(versus(case.name, "f(miss)", "check(miss)", names))
    yield from extremes("A value that nearly passes", misses)
