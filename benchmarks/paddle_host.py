"""A lookup on a live frame, against the fastest of Paddle SOT's lambdas, C++ guards and tree."""

import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import paddle
from paddle.jit.sot.opcode_translator.custom_code import CustomCode
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache

import guardgen
from benchmarks.timing import Result, race

_CACHE = OpcodeExecutorCache()
_SETTINGS = {"MIN_GRAPH_SIZE": "0", "SOT_ALLOW_DYNAMIC_SHAPE": "false"}
_IN_TURN = "for _, guard in {}:\n    if guard(frame): break"


def scale(x: Any, y: Any, n: int) -> Any:
    return x * n + y


def call(model: Any, x: Any) -> Any:
    return model(x)


def _cached(function: Any, calls: list[tuple[Any, ...]], **settings: str) -> Any:
    """What SOT's cache holds for the function after these calls."""
    _CACHE.clear()
    with mock.patch.dict(os.environ, _SETTINGS | settings):
        compiled = paddle.jit.to_static(function, full_graph=False)
        for args in calls:
            compiled(*args)
    return _CACHE.cache[function.__code__]


def _on_frame(function: Any, args: tuple[Any, ...], probe: Callable[[Any], Result]) -> Result:
    """SOT's tree only takes the frame of a callback, which must not outlive it."""
    results = []

    def callback(frame: Any) -> Any:
        results.append(probe(frame))
        return CustomCode(None, True)

    paddle.framework.core.set_eval_frame(callback)
    try:
        function(*args)
    finally:
        paddle.framework.core.set_eval_frame(None)
    return results[0]


def _compare(case: str, function: Any, calls: list[tuple[Any, ...]], miss: Any = None) -> Result:
    """Time the last of the calls that make the entries, or else one that misses them all."""
    lambdas, tree = _cached(function, calls)
    faster, _ = _cached(function, calls, SOT_ENABLE_FASTER_GUARD="true")
    with guardgen.accelerate("paddle") as host:
        site = _cached(function, calls)
        host.wait()
    assert host.report().replaced == len(calls), host.report()
    names = {"ours": site.selector.choose, "lookup": tree.lookup}
    names |= {"lambdas": lambdas, "faster": faster}

    def probe(frame: Any) -> Result:
        assert site.selector.choose(frame) is (None if miss else site.entries[-1].code)
        assert tree.lookup(frame) == (None if miss else len(calls) - 1)
        assert bool(lambdas[-1][1](frame)) == bool(faster[-1][1](frame)) == (not miss)
        statements = ["ours(frame)", "lookup(frame)", *map(_IN_TURN.format, ("lambdas", "faster"))]
        ours, *peers = race(statements, names | {"frame": frame})
        return Result(case, ours, min(peers))

    return _on_frame(function, miss or calls[-1], probe)


def run() -> Iterator[Result]:
    variants = [(paddle.ones([rows, 4]), paddle.ones([rows, 4]), 3) for rows in range(1, 17)]
    yield _compare("Two tensors and an int", scale, variants[-1:])
    yield _compare("The last of 16 entries", scale, variants)
    yield _compare("A miss of all 16", scale, variants, miss=(*variants[-1][:2], 4))
    for depth in (18, 152):
        model = getattr(paddle.vision.models, f"resnet{depth}")()
        model.eval()
        yield _compare(f"ResNet-{depth}", call, [(model, paddle.ones([1, 3, 32, 32]))])
