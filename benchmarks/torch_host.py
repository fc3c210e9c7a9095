"""Inside `torch.compile`, with new inputs on each call. The peer is Dynamo's own guard tree.

Both are timed where the lookup happens, in a real call, after the model has run. They take turns on
the same cache entries. The clock and one call from Python are in both figures.
"""

import gc
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch._C._dynamo.guards import RootGuardManager

import guardgen
from benchmarks.families import OTHERS, TUNED
from benchmarks.timing import Result

Sample = Callable[[], dict[str, Any]]

_SETTLING_CALLS, _CALLS_A_TURN = 30, 5


class Case(NamedTuple):
    """Calls with `sample` make the entries. Those with `timed` make none, and may miss them all."""

    function: Any
    sample: Sample
    timed: Sample | None = None
    entries: int = 1
    dynamic: bool | None = False


def compare(name: str, case: Case, turns: int) -> tuple[Result, Result]:
    """The time in all of one call's guards, and the time of the whole call."""
    compiled = torch.compile(case.function, backend="eager", dynamic=case.dynamic)
    with guardgen.accelerate("torch") as host, torch._dynamo.config.patch(recompile_limit=64):
        for _ in range(case.entries + 3):
            compiled(**case.sample())
        host.wait()
        assert not host.report().kept, host.report()
        with torch.compiler.set_stance("eager_on_recompile"):
            medians = _in_turns(list(host.entries), compiled, case.timed or case.sample, turns)
    torch._dynamo.reset()
    return Result(f"{name}: lookup", *medians[:2]), Result(f"{name}: whole call", *medians[2:])


def _clocked(root: Any, spent: list[float]) -> Any:
    def check(frame_locals: Any, run: Any = root.check, clock: Any = time.perf_counter) -> Any:
        start = clock()
        holds = run(frame_locals)
        spent.append(clock() - start)
        return holds

    outer = RootGuardManager()
    outer.add_lambda_guard(check, [], None)
    return outer


def _in_turns(entries: list[Any], compiled: Any, sample: Sample, turns: int) -> list[float]:
    """Ours and Dynamo's under a stopwatch, and then both without."""
    spent: list[float] = []
    plain = [[entry.root for entry in entries], [entry.referee.tree for entry in entries]]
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
    return list(map(statistics.median, times))


def scale(x: Any, y: Any, n: int) -> Any:
    return x + y * n


def forward(x: Any, **options: Any) -> Any:
    return x * sum(options.values())


def total(tensors: list[Any]) -> Any:
    return torch.stack(tensors)


def configured(x: Any, options: dict[str, int]) -> Any:
    return x * sum(options.values())


def _pair(rows: int = 4, n: int = 3) -> dict[str, Any]:
    return {"x": torch.ones(rows, 8), "y": torch.ones(rows, 8), "n": n}


def _each_of(count: int, sample: Callable[[int], dict[str, Any]]) -> Sample:
    numbers = itertools.cycle(range(2, 2 + count))
    return lambda: sample(next(numbers))


def _options(count: int) -> dict[str, int]:
    return {f"option_{n}": n for n in range(count)}


def _undecided() -> dict[str, Any]:
    """Dynamo lets a mark pass that is False, where our check wants none."""
    inputs = _pair()
    inputs["y"]._has_dynamo_dim_marking = False
    return inputs


def frames() -> dict[str, Case]:
    keywords, options = _options(8), _options(300)
    rows, numbers = _each_of(4, _pair), _each_of(4, lambda n: _pair(n=n))

    def last(number: int) -> dict[str, Any]:
        return {"x": torch.ones(4), "options": options | {"last": number}}

    return {
        "two tensors and an int": Case(scale, _pair),
        "dynamic shapes": Case(scale, _pair, dynamic=True),
        "eight keywords": Case(forward, lambda: {"x": torch.ones(4), **keywords}),
        "four entries in turn": Case(scale, rows, entries=4),
        "40 entries in turn": Case(scale, _each_of(40, _pair), entries=40),
        "four misses on the first argument": Case(scale, rows, lambda: _pair(9), 4),
        "four misses on the last argument": Case(scale, numbers, lambda: _pair(n=9), 4),
        "a hit that is left to Dynamo": Case(scale, _pair, _undecided),
        "a list of 200 tensors": Case(total, lambda: {"tensors": [*torch.ones(200, 4)]}),
        "a dict of 300 options": Case(configured, lambda: {"x": torch.ones(4), "options": options}),
        "four entries for the last of 300": Case(configured, _each_of(4, last), entries=4),
    }


def _adam() -> Case:
    model = TUNED["ResNet-18"].make()
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    return Case(torch.optim.Adam(model.parameters()).step, dict, dynamic=None)


def run() -> Iterator[Result]:
    torch.set_num_threads(1)
    for name, case in frames().items():
        yield compare(name, case, 100)[0]
    yield from compare("Adam's step on ResNet-18", _adam(), 12)
    with torch.no_grad():
        for name, family in (TUNED | OTHERS).items():
            yield from compare(name, Case(family.make().eval(), family.sample), 12)
