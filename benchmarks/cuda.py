"""On a GPU: real Triton launches and whole compiled calls, with the host off and on."""

import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers

import guardgen
from benchmarks import triton_cases
from benchmarks.timing import Result

_TURNS, _ROUNDS, _CALLS = 3, 15, 100


def _seconds(call: Callable[[], object]) -> float:
    """For one call, up to when the GPU has finished them all."""
    times = []
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        for _ in range(_CALLS):
            call()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / _CALLS)
    return statistics.median(times)


def _off_and_on(case: str, name: str, make: Callable[[], Callable[[], object]]) -> Result:
    stock, ours = [], []
    for _ in range(_TURNS):
        stock.append(_seconds(make()))
        with guardgen.accelerate(name) as host:
            call = make()
            for _ in range(3):
                call()
                host.wait()
            ours.append(_seconds(call))
            assert host.report().calls and not host.report().fallbacks, host.report()
    return Result(case, min(ours), min(stock))


def _launches() -> Iterator[Result]:
    names = {k: v.cuda() if torch.is_tensor(v) else v for k, v in vars(triton_cases).items()}
    names |= vars(importlib.import_module("liger_kernel.transformers.functional"))
    for case, text in (triton_cases.LAUNCHES | triton_cases.LIGER_CALLS).items():
        yield _off_and_on(case, "triton", lambda text=text: eval(f"lambda: {text}", names))


def _llama(mode: str | None) -> Result:
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=999, num_hidden_layers=8, use_cache=False, **sizes)
    model = transformers.LlamaModel(config).to("cuda", torch.bfloat16).eval()
    words = torch.zeros(1, 8, dtype=torch.long, device="cuda")

    def make() -> Callable[[], Any]:
        torch._dynamo.reset()
        compiled = torch.compile(model, mode=mode)
        return lambda: compiled(words)

    with torch.no_grad():
        return _off_and_on(f"Llama, 8 layers, {mode or 'default'} mode", "torch", make)


def run() -> Iterator[Result]:
    yield from _launches()
    yield from map(_llama, (None, "reduce-overhead"))
