"""`specialize` on three arrays and two scalars, less a direct call of the target."""

import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import guardgen
from benchmarks.timing import Result, race

_ENTRIES = 200


def kernel(x: Any, y: Any, out: Any, alpha: float, n: int) -> None:
    pass


def _by_hand() -> Callable[..., Any]:
    """The checks that `specialize` makes of the arguments, as a key for a dict."""
    table: dict[Any, Any] = {}

    def call(x: Any, y: Any, out: Any, alpha: float, n: int) -> Any:
        key = (
            type(x), x.dtype, x.shape, x.strides,
            type(y), y.dtype, y.shape, y.strides,
            type(out), out.dtype, out.shape, out.strides,
            x is y, x is out, y is out, type(alpha), alpha, type(n), n,
        )  # fmt: skip
        return (table.get(key) or table.setdefault(key, kernel))(x, y, out, alpha, n)

    return call


def run() -> Iterator[Result]:
    names: dict[str, Any] = {name: np.zeros(64) for name in ("x", "y", "out")}
    arguments = (*names.values(), 2.0, 64)
    ours = guardgen.specialize(lambda fn, *args: fn)(kernel)
    callers = {"kernel": kernel, "ours": ours, "by_hand": _by_hand()}
    if importlib.util.find_spec("numba"):
        callers["numba"] = importlib.import_module("numba").njit(kernel)
    for caller in callers.values():
        caller(*arguments)
    ours.cache.warm()
    assert ours.cache.backend == "c"

    calls = [f"{name}(x, y, out, 2.0, 64)" for name in callers]
    alone, warm, by_hand, *numba = race(calls, names | callers)
    yield Result("a warm call; the peer is a key and a dict", warm - alone, by_hand - alone)
    for whole in numba:  # its target is native, and cannot be called without the dispatcher
        yield Result("a warm call; the peer is Numba's dispatcher", warm - alone, whole)
        yield Result("the same with the targets: ours is Python, Numba's native", warm, whole)

    times = []
    for n in range(_ENTRIES + 20):
        start = time.perf_counter()
        ours(*arguments[:-1], 1000 + n)
        times.append(time.perf_counter() - start)
    yield Result(f"adding an entry to {_ENTRIES}", statistics.median(times[_ENTRIES:]))
