"""Whole calls of `torch.compile` with Inductor, under `accelerate`. The peer is stock torch."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import torch
import transformers
from torch import nn

import guardgen
from benchmarks.timing import Result

_SECONDS = 0.7  # for each case, on each side
_WIDTH = 32
_NARROW = {"hidden_size": _WIDTH, "num_attention_heads": 2, "vocab_size": 64}

Call = Callable[[], Any]
Loop = Callable[[range], None]


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * weight


def two_graphs(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    y = rms_norm(x, weight)
    torch._dynamo.graph_break()
    return rms_norm(y, weight)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(_WIDTH, 2 * _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.up(self.norm(x)).relu())


class CachedAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.block = nn.Linear(_WIDTH, 3 * _WIDTH), Block()
        self.register_buffer("keys", torch.zeros(16, _WIDTH))
        self.register_buffer("values", torch.zeros(16, _WIDTH))

    def forward(self, x: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        query, self.keys[position], self.values[position] = self.project(x).chunk(3, -1)
        scores = (query @ self.keys.mT).masked_fill(torch.arange(16) > position, -torch.inf)
        return self.block(x + scores.softmax(-1) @ self.values)


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(CachedAttention() for _ in range(4))

    def forward(self, x: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            x = layer(x, position)
        return x


def _function(function: Callable[..., Any], **options: Any) -> Call:
    return partial(torch.compile(function, **options), torch.rand(4, 64), torch.rand(64))


def _module(model: nn.Module, *more: torch.Tensor) -> Call:
    return partial(torch.compile(model), torch.rand(1, _WIDTH), *more)


def _blocks() -> nn.Sequential:
    return nn.Sequential(*(Block() for _ in range(4)))


def _layer_by_layer() -> Call:
    model = _blocks()
    for layer in model:
        layer.compile()
    return partial(model, torch.rand(1, _WIDTH))


def _family(name: str, **settings: Any) -> Call:
    config = transformers.AutoConfig.for_model(name, num_hidden_layers=4, **_NARROW, **settings)
    model = transformers.AutoModel.from_config(config).eval()
    return partial(torch.compile(model), input_ids=torch.arange(4)[None])


class Case(NamedTuple):
    name: str
    make: Callable[[], Call]
    trains: bool = False


_DECODER_ONLY = {"use_cache": False, "bos_token_id": 0, "eos_token_id": 0}
CASES = (
    Case("RMS norm", partial(_function, rms_norm)),
    Case("RMS norm, dynamic sizes", partial(_function, rms_norm, dynamic=True)),
    Case("Two graphs with a break", partial(_function, two_graphs)),
    Case("A small module", lambda: _module(Block())),
    Case("4 modules compiled one by one", _layer_by_layer),
    Case("GPT-2, 4 narrow layers", partial(_family, "gpt2", **_DECODER_ONLY)),
    Case("RoBERTa, 4 narrow layers", partial(_family, "roberta", intermediate_size=64)),
    Case("A decode step with a static cache", lambda: _module(Decoder(), torch.tensor([3]))),
    Case("A training step, forward", lambda: _module(_blocks()), trains=True),
)


def _inductor_alone(call: Call) -> Loop:
    """What the call runs of Inductor's generated code, with the same inputs."""
    parts = []

    def watch(frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_name == "call" and "AsyncCompile" in frame.f_globals:
            *runner, inputs = (
                frame.f_locals[name] for name in code.co_varnames[: code.co_argcount]
            )
            plain = [value.detach() if torch.is_tensor(value) else value for value in inputs]
            parts.append((partial(FunctionType(code, frame.f_globals), *runner), plain))

    torch._dynamo.eval_frame.skip_code(watch.__code__)
    sys.setprofile(watch)
    call()
    sys.setprofile(None)
    assert parts, "the call ran no code of Inductor's"
    if len(parts) == 1:
        function, inputs = parts[0]
        return partial(_run_one, function, inputs)
    return partial(_run_all, parts)


def _run_one(function: Callable[..., Any], inputs: list[Any], repeats: range) -> None:
    for _ in repeats:
        function([*inputs])


def _run_all(parts: list[Any], repeats: range) -> None:
    for _ in repeats:
        for function, inputs in parts:
            function([*inputs])


def _repeat(call: Call, repeats: range) -> None:
    for _ in repeats:
        call()


def _measure(call: Call, stock_code: Loop) -> tuple[float, float, float]:
    """Seconds for `stock_code`, and how much longer the call takes than that and its own code.

    They take short turns, since the differences are small.
    """
    for _ in range(20):
        call()
    loops = (partial(_repeat, call), stock_code, _inductor_alone(call))

    def turn(repeats: range) -> list[float]:
        times = []
        for loop in loops:
            start = time.perf_counter()
            loop(repeats)
            times.append((time.perf_counter() - start) / len(repeats))
        return times

    repeats = range(max(3, round(5e-4 / turn(range(10))[0])))
    turns, end = [], time.perf_counter() + _SECONDS
    while time.perf_counter() < end:
        turns.append(turn(repeats))
    rows = ((stock, whole - stock, whole - own) for whole, stock, own in turns)
    yardstick, beyond_stock, beyond_own = map(statistics.median, zip(*rows, strict=True))
    return yardstick, beyond_stock, beyond_own


def compare(case: Case) -> Iterator[Result]:
    """Each side takes turns with Inductor's code, since an open host changes torch's classes."""
    with torch.set_grad_enabled(case.trains):
        torch._dynamo.reset()
        call = case.make()
        call()
        stock_code = _inductor_alone(call)
        code, stock_overhead, _ = _measure(call, stock_code)
        torch._dynamo.reset()
        with guardgen.accelerate("torch") as host:
            call = case.make()
            call()
            host.wait()
            code_now, extra, overhead = _measure(call, stock_code)
    pace = code / code_now  # the machine's, which may have changed
    yield Result(f"{case.name}: the whole call", code + extra * pace, code + stock_overhead)
    yield Result(f"{case.name}: all but Inductor's code", overhead * pace, stock_overhead)


def run() -> Iterator[Result]:
    torch.set_num_threads(1)
    for case in CASES:
        yield from compare(case)
