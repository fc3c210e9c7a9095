"""Inside `torch.compile`, with new inputs on each call. The peer is Dynamo's own guard tree.

What is timed is all of Dynamo's cache lookups in a real call, after the model has run. The two take
turns, each with its own cache entries. Fronts are off, since they leave no lookup to time.
"""

import functools
import gc
import itertools
import statistics
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.utils import checkpoint

import guardgen
from benchmarks.families import OTHERS, TUNED
from benchmarks.timing import Result
from benchmarks.transformer import WIDTH, Layer, Transformer
from guardgen.build import cache
from guardgen.build.order import Order

Sample = Callable[[], dict[str, Any]]

_CALLS_A_TURN = 5


class Case(NamedTuple):
    """Calls with `sample` make the entries. Those with `timed` make none, and may miss them all."""

    function: Any
    sample: Sample
    timed: Sample | None = None
    entries: int = 1
    dynamic: bool | None = False
    settling_calls: int = 30
    around: Callable[[Any], Any] = lambda compiled: compiled


@functools.cache
def _clock() -> Any:
    source = Path(__file__).with_name("lookup_clock.cpp")
    return cache.load(Order.of_torch_cpp(source.stem, source.name, source.read_text()))


def _stance(case: Case) -> Any:
    """Where compiling is off, Dynamo takes any back end's entry. So that needs a plain function."""
    return torch.compiler.set_stance("eager_on_recompile" if case.timed else "default")


def _warmed(case: Case, settle: Callable[[], object]) -> Any:
    """With a back end, and if possible a code object, that no other has."""
    function = case.function
    if type(function) is types.FunctionType:
        function = types.FunctionType(function.__code__.replace(), function.__globals__)
    backend = functools.partial(lambda graph, inputs: graph.forward)
    compiled = case.around(torch.compile(function, backend=backend, dynamic=case.dynamic))
    for _ in range(case.entries + 3):
        compiled(**case.sample())
    settle()
    with _stance(case):
        for _ in range(case.settling_calls):
            compiled(**(case.timed or case.sample)())
    settle()
    return compiled


def compare(name: str, case: Case, turns: int) -> Result:
    with torch._dynamo.config.patch(recompile_limit=64), warnings.catch_warnings():
        warnings.simplefilter("ignore", guardgen.NotAcceleratedWarning)  # of the peer's entries
        stock = _warmed(case, list)
        with guardgen.accelerate("torch") as host:
            host.close_fronts()
            ours = _warmed(case, host.wait)
            with _stance(case):
                medians = _in_turns([ours, stock], case.timed or case.sample, turns)
            assert host.report().calls, host.report()
    torch._dynamo.reset()
    return Result(name, *medians)


def _in_turns(ways: list[Any], sample: Sample, turns: int) -> list[float]:
    clock = _clock()
    times: list[list[float]] = [[] for _ in ways]
    gc.collect()
    for _ in range(turns):
        for compiled, measured in zip(ways, times, strict=True):
            for _ in range(_CALLS_A_TURN):
                inputs = sample()
                clock.start()
                compiled(**inputs)
                measured.append(clock.stop())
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


class Tagged(torch.Tensor):
    pass


def _tagged() -> dict[str, Any]:
    return _pair() | {"x": torch.ones(4, 8).as_subclass(Tagged)}


def _freed() -> dict[str, Any]:
    shard = torch.ones(4)
    shard.untyped_storage().resize_(0)
    return {"x": torch.ones(4), "shard": shard}


def sized(x: Any, shard: Any) -> Any:
    return x * shard.shape[0]


def _checkpointed(compiled: Any) -> Any:
    contexts = functools.partial(checkpoint.create_selective_checkpoint_contexts, [])
    return functools.partial(
        checkpoint.checkpoint, compiled, use_reentrant=False, context_fn=contexts
    )


def apply(block: Any, x: Any) -> Any:
    return block(x)


def _hooked_blocks() -> Case:
    blocks = [Layer().eval() for _ in range(4)]
    for block in blocks:
        block.attention.register_forward_hook(lambda layer, inputs, output: output)
    return Case(apply, _each_of(4, lambda n: {"block": blocks[n % 4], "x": torch.ones(2, WIDTH)}))


def _adapters() -> Case:
    """A setting changes in every layer between two calls."""
    model = Transformer(6)

    def switched(number: int) -> dict[str, Any]:
        for layer in model.layers:
            layer.attention.scale = 1 / number
        return {"x": torch.ones(2, WIDTH)}

    return Case(model, _each_of(2, switched), entries=2, settling_calls=300)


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
        "a subclass of Tensor": Case(scale, _tagged),
        "under selective checkpointing": Case(scale, _pair, around=_checkpointed),
        "an entry that went back to Dynamo": Case(
            sized, lambda: _freed() | {"shard": torch.ones(4)}, _freed, settling_calls=200
        ),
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
        yield compare(name, case, 100)
    yield compare("Adam's step on ResNet-18", _adam(), 12)
    with torch.no_grad():
        yield compare("four blocks with a hook each", _hooked_blocks(), 40)
        yield compare("a model that switches between two settings", _adapters(), 20)
        for name, family in (TUNED | OTHERS).items():
            yield compare(name, Case(family.make().eval(), family.sample), 12)
