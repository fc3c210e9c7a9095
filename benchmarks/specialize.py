"""`specialize` on three arrays and two scalars, or ten times as many, less a call of the target."""

import collections
import importlib.util
import itertools
import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import guardgen
from benchmarks.timing import Result, race

_ENTRIES = 200


def _kernel(parameters: str) -> Any:
    return eval(f"lambda {parameters}: None")


def _by_hand(call: dict[str, Any]) -> Any:
    """The checks that `specialize` makes of the arguments, as a key for a dict."""
    arrays = [name for name, value in call.items() if type(value) is np.ndarray]
    parts = [f"type({x}), {x}.dtype, {x}.shape, {x}.strides" for x in arrays]
    parts += [f"type({name}), {name}" for name in call if name not in arrays]
    if len(arrays) <= 3:
        parts += [f"{x} is {y}" for x, y in itertools.combinations(arrays, 2)]
    else:
        parts += [f"len({{{', '.join(f'id({x})' for x in arrays)}}})"]
    parameters = ", ".join(call)
    table = collections.defaultdict(lambda: _kernel(parameters))
    return eval(f"lambda {parameters}: table[{', '.join(parts)}]({parameters})", {"table": table})


def _call(times: int) -> dict[str, Any]:
    values = (v for _ in range(times) for v in (*(np.zeros(64) for _ in range(3)), 2.0, 64))
    return {f"a{number}": value for number, value in enumerate(values)}


def _specialised(call: dict[str, Any], **settings: Any) -> Any:
    ours = guardgen.specialize(lambda fn, **call: fn, **settings)(_kernel(", ".join(call)))
    ours(**call)
    assert "hot" in settings or (ours.cache.warm() and ours.cache.backend == settings["backend"])
    return ours


def _against_a_key(call: dict[str, Any]) -> Iterator[Result]:
    names = call | {"kernel": _kernel(", ".join(call)), "by_hand": _by_hand(call)}
    in_c, positional = _specialised(call, backend="c"), ", ".join(call)
    cases = {
        "warm": (in_c, positional),
        "warm, by keyword": (in_c, ", ".join(f"{name}={name}" for name in call)),
        "warm, in Python": (_specialised(call, backend="python"), positional),
        "not yet hot": (_specialised(call, hot=10**9), positional),
    }
    for case, (ours, passed) in cases.items():
        calls = [f"{function}({passed})" for function in ("kernel", "ours", "by_hand")]
        alone, warm, by_hand = race(calls, names | {"ours": ours})
        yield Result(f"{len(call)} arguments, {case}", warm - alone, by_hand - alone)


def _against_numba(call: dict[str, Any]) -> Iterator[Result]:
    """Its target is native, and cannot be called without the dispatcher."""
    kernel = _kernel(parameters := ", ".join(call))
    callers = {"kernel": kernel, "ours": _specialised(call, backend="c")}
    callers["numba"] = importlib.import_module("numba").njit(kernel)
    callers["numba"](**call)
    alone, warm, whole = race([f"{name}({parameters})" for name in callers], call | callers)
    yield Result(
        f"{len(call)} arguments, warm; the peer is Numba's dispatcher", warm - alone, whole
    )
    yield Result("the same with the targets: ours is Python, Numba's native", warm, whole)


def _adding(call: dict[str, Any]) -> Result:
    ours, times = _specialised(call, backend="c"), []
    for n in range(_ENTRIES + 20):
        start = time.perf_counter()
        ours(**call | {"a4": 1000 + n})
        times.append(time.perf_counter() - start)
    case = f"{len(call)} arguments, a miss that adds an entry to {_ENTRIES}"
    return Result(case, statistics.median(times[_ENTRIES:]))


def run() -> Iterator[Result]:
    for call in (_call(1), _call(10)):
        yield from _against_a_key(call)
        yield _adding(call)
    if importlib.util.find_spec("numba"):
        yield from _against_numba(_call(1))
