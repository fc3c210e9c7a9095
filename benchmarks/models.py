"""C back end, a transformer's module tree and one input. The peer is Dynamo's C++ guard tree."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from benchmarks import dynamo
from benchmarks.specs import guard_for
from benchmarks.timing import Result, versus
from benchmarks.transformer import WIDTH, Transformer, count_guards

DEPTHS = (1, 12, 119)  # about 100, 1,000 and 10,000 guards


def _stateless(call: dict[str, Any]) -> Any:
    with mock.patch.dict(os.environ, CFLAGS="-DGG_NO_WITNESSES"):
        return guard_for([call], "c")


def _after_forward(
    case: str, guard: Callable[..., Any], check: Any, call: dict[str, Any]
) -> Result:
    """One call at a time, each with the caches as a forward pass leaves them."""
    model, x = call.values()
    ours, peer, clock = [], [], time.perf_counter
    with torch.no_grad():
        for _ in range(60):
            model(x)
            start = clock()
            guard(model, x)
            ours.append(clock() - start)
            model(x)
            start = clock()
            check(call)
            peer.append(clock() - start)
    return Result(case, statistics.median(ours), statistics.median(peer))


def run() -> Iterator[Result]:
    torch.set_num_threads(1)
    for depth in DEPTHS:
        call = {"model": Transformer(depth), "x": torch.zeros(32, WIDTH)}
        size = f"{count_guards(call['model']) + 1:,} guards"
        guard, check = guard_for([call], "c"), dynamo.tree_for(call).check
        assert check(call)
        names = {"f": guard, "stateless": _stateless(call), "check": check, "call": call, **call}
        yield versus(f"{size}, hot loop", "f(model, x)", "check(call)", names)
        yield _after_forward(f"{size}, after a forward pass", guard, check, call)
        yield versus(f"{size}, stateless", "stateless(model, x)", "check(call)", names)
        if depth == DEPTHS[1]:
            yield from _misses(size, names)
            yield from _unsteady(size, names)


def _misses(size: str, names: dict[str, Any]) -> Iterator[Result]:
    """Dynamo moves what has failed to the front of a tree, so each case gets a new one."""
    model, x, call = names["model"], names["x"], names["call"]
    trees = [dynamo.tree_for(call).check for _ in range(3)]
    other = {"check": trees.pop(), "x": x[1:], "call": call | {"x": x[1:]}}
    yield versus(f"{size}, a miss at the input", "f(model, x)", "check(call)", names | other)
    for place, module in (("the root", model), ("the last layer", model.layers[-1].mlp)):
        module.training = True
        assert names["f"](model, x) is None
        own = names | {"check": trees.pop()}
        yield versus(f"{size}, the same miss at {place}", "f(model, x)", "check(call)", own)
        module.training = False

    calls = [call | {"x": x[rows:]} for rows in range(8)]
    checks = [dynamo.tree_for(call).check for call in calls]
    own = {"f": guard_for(calls, "c"), "checks": checks, "calls": calls}
    scan = "for call in calls:\n for check in checks:\n  if check(call): break"
    yield versus(f"{size}, 8 entries in turn", "for call in calls: f(**call)", scan, own, calls=8)


def _unsteady(size: str, names: dict[str, Any]) -> Iterator[Result]:
    """What changes between calls in ordinary use, and then the worst that can."""
    model, other = names["model"], Transformer(DEPTHS[1])
    names = names | {"other": other, "other_call": names["call"] | {"model": other}}
    both = "f(model, x); f(other, x)", "check(call); check(other_call)"
    yield versus(f"{size}, two models in turn", *both, names, calls=2)

    names |= {"own": vars(model), "every": [vars(module) for module in model.modules()]}
    names["own"]["step"] = 0
    step = "own['step'] += 1; "
    yield versus(f"{size}, a step counter", step + "f(model, x)", step + "check(call)", names)

    # Each guarded number is replaced by an equal one at another address, in every module.
    floats = [(d, k) for d in names["every"] for k, v in d.items() if type(v) is float]
    names |= {"spare": [[d, k, d[k] + 0.0] for d, k in floats]}
    churn = "for s in spare: d, k, v = s; s[2] = d[k]; d[k] = v\n"
    yield versus(
        f"{size}, witnesses that keep failing; the peer is the stateless path",
        churn + "f(model, x)",
        churn + "stateless(model, x)",
        names,
    )
