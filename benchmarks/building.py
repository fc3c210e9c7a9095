"""From a spec to a guard that can be called."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import guardgen
from benchmarks.specs import text_for
from benchmarks.timing import Result


def _median(prepare: Callable[[], Any], work: Callable[[Any], object], rounds: int) -> float:
    """Each round gets a new spec, and starts with the last one's terms collected."""
    times = []
    for _ in range(rounds):
        gc.collect(0)
        prepared = prepare()
        start = time.perf_counter()
        work(prepared)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run() -> Iterator[Result]:
    values = (3, "relu", 0.5, True, np.zeros((4, 8), "float32"))
    text = text_for([{f"a{number}": values[number % 5] for number in range(20)}])
    yield Result("`loads`, 20 guards", _median(lambda: text, guardgen.loads, 50))
    for backend, case in (("python", "Python"), ("c", "C from the cache")):
        seconds = _median(
            lambda: guardgen.loads(text), lambda spec, to=backend: guardgen.compile(spec, to), 50
        )
        yield Result(f"`compile`, 20 guards, {case}", seconds)
