"""Entries that come at run time: like entries as rows, and what a build costs the caller."""

import importlib
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import torch

import guardgen
from benchmarks.timing import Result, race
from guardgen.hosts.dynamo import hooks

_ENTRIES = 200


def _kernel(x: Any, y: Any, z: Any, rate: float, n: int) -> None: ...


def _by_hand(table: dict[Any, Any]) -> Any:
    def call(x: Any, y: Any, z: Any, rate: float, n: int) -> Any:
        key = (
            type(x), x.dtype, x.shape, x.strides,
            type(y), y.dtype, y.shape, y.strides,
            type(z), z.dtype, z.shape, z.strides,
            type(rate), rate, type(n), n, x is y, x is z, y is z,
        )  # fmt: skip
        return table.setdefault(key, _kernel)(x, y, z, rate, n)

    return call


def _like_entries(case: str, calls: list[tuple[Any, ...]]) -> Result:
    """Only the first entry is ever made hot. The calls come in no order."""
    ours = guardgen.specialize(lambda fn, *args: fn)(_kernel)
    ours(*calls[0])
    assert ours.cache.warm()
    for call in calls:
        ours(*call)
    calls = random.Random(0).choices(calls, k=1000)
    names = {"calls": calls, "kernel": _kernel, "ours": ours, "by_hand": _by_hand({})}
    loops = [f"for call in calls: {name}(*call)" for name in ("kernel", "ours", "by_hand")]
    alone, rows, by_hand = race(loops, names, calls=len(calls))
    assert ours.cache.compiles == _ENTRIES
    return Result(case, rows - alone, by_hand - alone)


def _rows() -> Iterator[Result]:
    arrays = [tuple(np.zeros(8 + size) for _ in range(3)) for size in range(10)]
    one = [(*arrays[0], 2.0, n) for n in range(_ENTRIES)]
    yield _like_entries("200 like entries that differ in an int", one)
    three = [(*a, 1.0 + rate, n) for a in arrays for rate in range(4) for n in range(5)]
    yield _like_entries("200 like entries that differ in sizes, a float and an int", three)


@contextmanager
def _empty_cache() -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.dict(os.environ, GUARDGEN_CACHE_DIR=empty),
    ):
        yield


def _llama() -> Any:
    hf = importlib.import_module("transformers")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = hf.LlamaConfig(vocab_size=100, num_hidden_layers=30, use_cache=False, **sizes)
    return hf.LlamaForCausalLM(config).eval()


def _timed(function: Any, *args: Any) -> float:
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


@contextmanager
def _noting_translations() -> Iterator[list[float]]:
    """The times at which the host starts its work on an entry."""
    starts, translate = [], hooks.translate

    def noted(*args: Any) -> Any:
        starts.append(time.perf_counter())
        return translate(*args)

    with mock.patch.object(hooks, "translate", noted):
        yield starts


def _builds() -> Iterator[Result]:
    model, words = _llama(), torch.zeros(1, 8, dtype=torch.long)
    with _empty_cache(), torch.no_grad():
        with guardgen.accelerate("torch") as host:
            compiled = torch.compile(model, backend="eager")
            compiled(words)
            during = []
            while not host.wait(timeout=0):
                during.append(_timed(compiled, words))
            usual = statistics.median(_timed(compiled, words) for _ in range(100))
        case = "The longest call while a 30-layer Llama builds; the peer is the usual call"
        yield Result(case, max(during), usual)
        torch._dynamo.reset()
        with guardgen.accelerate("torch") as host, _noting_translations() as starts:
            torch.compile(model, backend="eager")(words)
            host.wait()
            case = "The same model, cached: from Dynamo's finished guards until ours serve"
            yield Result(case, time.perf_counter() - starts[0])
            assert host.report().replaced == 1


def run() -> Iterator[Result]:
    torch.set_num_threads(1)
    yield from _rows()
    yield from _builds()
