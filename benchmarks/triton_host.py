"""Host time for a Triton launch into a driver that does nothing, against Triton and `fbtriton`."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.timing import Result

_ROUNDS, _SECONDS_A_ROUND = 25, 0.005
# The fork has the same package name, so it is installed apart, and each contestant is a process.
_FORK = os.environ.get("FBTRITON", ".venv-triton/fbtriton")
_FORK_SWITCHES = ("TRITON_ENABLE_C_CACHE", "TRITON_USE_C_DISPATCHER", "TRITON_AUTOTUNE_USE_C_CACHE")


class _Contestant(subprocess.Popen[str]):
    def __init__(self, name: str, **environment: str) -> None:
        super().__init__(
            [sys.executable, "-W", "ignore", "-m", "benchmarks.triton_cases", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            text=True,
        )

    def wait_for_cases(self) -> list[str]:
        return self._answer().split("\t")

    def _answer(self) -> str:
        assert self.stdout
        return self.stdout.readline().strip()

    def time(self, case: str, loops: int) -> float:
        print(case, loops, sep="\t", file=self.stdin, flush=True)
        return float(self._answer())


def _race(case: str, contestants: list[_Contestant]) -> list[float]:
    loops = [round(_SECONDS_A_ROUND / c.time(case, 200)) + 1 for c in contestants]
    turns = list(zip(contestants, loops, strict=True))
    rounds = [[contestant.time(case, count) for contestant, count in turns] for _ in range(_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def run() -> Iterator[Result]:
    if not Path(_FORK, "triton").is_dir():
        raise SystemExit(f"fbtriton is not in {_FORK}: run `make bench-triton`")
    with ExitStack() as stack:
        ours, stock = (stack.enter_context(_Contestant(name)) for name in ("guardgen", "triton"))
        switches = dict.fromkeys(_FORK_SWITCHES, "1")
        fork = stack.enter_context(_Contestant("fbtriton", PYTHONPATH=_FORK, **switches))
        cases, _, launches = (it.wait_for_cases() for it in (ours, stock, fork))
        for case in cases:
            if case in launches:
                mine, *theirs = _race(case, [ours, stock, fork])
                yield Result(f"{case}, against Triton", mine, theirs[0])
                yield Result("The same, against `fbtriton`", mine, theirs[1])
            else:
                yield Result(case, *_race(case, [ours, stock]))
