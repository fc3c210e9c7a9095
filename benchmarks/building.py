"""From a spec to a guard that can be called. The larger specs are transformers of like layers."""

import os
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch

import guardgen
from benchmarks.specs import text_for
from benchmarks.timing import Result
from benchmarks.transformer import Transformer, count_guards
from guardgen.emit import generate

_to_c = partial(guardgen.compile, backend="c")


def _median(prepare: Callable[[], Any], work: Callable[[Any], object], rounds: int) -> float:
    """Each round gets its own input, so that nothing cached on a spec is reused."""
    times = []
    for _ in range(rounds):
        prepared = prepare()
        start = time.perf_counter()
        work(prepared)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _model_text(depth: int) -> tuple[str, str]:
    with torch.device("meta"):
        model = Transformer(depth)
    text = text_for([{"model": model}]).replace('"meta"', '"cpu"')
    return text, f"{count_guards(model):,} guards"


def _generate(spec: guardgen.Spec) -> None:
    generate(spec, module="guards", backend="c", origin="guards.yaml")


def _cold(spec: guardgen.Spec) -> None:
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.dict(os.environ, GUARDGEN_CACHE_DIR=empty),
    ):
        guardgen.compile(spec, "c")


def _peak_bytes(spec: guardgen.Spec) -> int:
    tracemalloc.start()
    _generate(spec)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _arguments(count: int) -> Iterator[Result]:
    values = (3, "relu", 0.5, True, np.zeros((4, 8), "float32"))
    call = {f"a{number}": values[number % 5] for number in range(count)}
    text, size = text_for([call]), f"{count} guards"
    load = partial(guardgen.loads, text)
    yield Result(f"{size}: `loads`", _median(lambda: text, guardgen.loads, 20))
    yield Result(f"{size}: `dumps`", _median(load, guardgen.Spec.dumps, 20))
    yield Result(f"{size}: `compile` to Python", _median(load, guardgen.compile, 20))
    yield Result(f"{size}: `compile` to C, cached", _median(load, _to_c, 20))
    yield Result(f"{size}: `compile` to C, empty cache", _median(load, _cold, 3))
    explain = partial(guardgen.explain, guardgen.compile(load()).f)
    for case, passed in (("a hit", call), ("a miss", call | {f"a{count - 1}": None})):
        yield Result(f"{size}: `explain`, {case}", _median(passed.copy, lambda c: explain(**c), 20))
    capture = partial(guardgen.capture, lambda *arguments: None)
    yield Result(f"{count} arguments: `capture`", _median(call.values, lambda v: capture(*v), 20))


def run() -> Iterator[Result]:
    for count in (20, 200):
        yield from _arguments(count)
    for depth in (12, 120):
        capture = partial(guardgen.capture, lambda model: model())
        seconds = _median(Transformer(depth).eval, capture, 3)
        yield Result(f"A transformer of {depth} layers: `capture`", seconds)
    for depth in (36, 360):
        text, size = _model_text(depth)
        load = partial(guardgen.loads, text)
        megabytes = _peak_bytes(load()) / 1e6
        yield Result(f"{size}: `loads`", _median(lambda text=text: text, guardgen.loads, 3))
        yield Result(
            f"{size}: spec to C source, in {megabytes:.0f} MB", _median(load, _generate, 3)
        )
        yield Result(f"{size}: `compile` to C, cached", _median(load, _to_c, 3))
        yield Result(f"{size}: `compile` to C, empty cache", _median(load, _cold, 1))
