"""Inside `torch.compile`, with new inputs on each call. The peer is Dynamo's own guard tree.

Both are timed where the lookup happens, in a real call, after the model has run. They take turns on
the same cache entries. The clock and one call from Python are in both figures.
"""

import gc
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C._dynamo.guards import RootGuardManager

import guardgen
from benchmarks.families import OTHERS, TUNED
from benchmarks.timing import Result

Sample = Callable[[], dict[str, Any]]

_SETTLING_CALLS, _CALLS_A_TURN = 30, 5


def _clocked(root: Any, spent: list[float]) -> Any:
    def check(frame_locals: Any, run: Any = root.check, clock: Any = time.perf_counter) -> Any:
        start = clock()
        holds = run(frame_locals)
        spent.append(clock() - start)
        return holds

    outer = RootGuardManager()
    outer.add_lambda_guard(check, [], None)
    return outer


def compare(case: str, compiled: Any, sample: Sample, turns: int = 12) -> Iterator[Result]:
    """The time in all of one call's guards, and the time of the whole call."""
    with guardgen.accelerate("torch") as host:
        for _ in range(4):
            compiled(**sample())
        host.wait()
        assert not host.report().kept, host.report()
        entries, spent = list(host.entries), []
        plain = [[e.root for e in entries], [e.referee.tree for e in entries]]
        ways = [*([_clocked(root, spent) for root in roots] for roots in plain), *plain]
        times: list[list[float]] = [[] for _ in ways]
        for _ in range(_SETTLING_CALLS):
            compiled(**sample())
        gc.collect()
        for _ in range(turns):
            for roots, measured in zip(ways, times, strict=True):
                for entry, root in zip(entries, roots, strict=True):
                    entry.use(root)
                for _ in range(_CALLS_A_TURN):
                    inputs = sample()
                    spent.clear()
                    start = time.perf_counter()
                    compiled(**inputs)
                    measured.append(sum(spent) or time.perf_counter() - start)
    torch._dynamo.reset()
    medians = list(map(statistics.median, times))
    yield Result(f"{case}: lookup", *medians[:2])
    yield Result(f"{case}: whole call", *medians[2:])


def _small_frames() -> Iterator[Result]:
    def scale(x: Any, y: Any, n: int) -> Any:
        return x + y * n

    def sample(rows: int = 4) -> dict[str, Any]:
        return {"x": torch.ones(rows, 8), "y": torch.ones(rows, 8), "n": 3}

    rows = iter(range(10**9))
    cases = {
        "two tensors and an int": (False, sample),
        "dynamic shapes": (True, sample),
        "four entries in turn": (False, lambda: sample(2 + next(rows) % 4)),
    }
    for case, (dynamic, inputs) in cases.items():
        yield from compare(
            case, torch.compile(scale, backend="eager", dynamic=dynamic), inputs, 200
        )


def _adam() -> Iterator[Result]:
    model = TUNED["ResNet-18"].make()
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    step = torch.optim.Adam(model.parameters()).step
    yield from compare("Adam's step on ResNet-18", torch.compile(step, backend="eager"), dict)


def run() -> Iterator[Result]:
    torch.set_num_threads(1)
    yield from _small_frames()
    yield from _adam()
    with torch.no_grad():
        for name, family in (TUNED | OTHERS).items():
            model = torch.compile(family.make().eval(), backend="eager")
            yield from compare(name, model, family.sample)
