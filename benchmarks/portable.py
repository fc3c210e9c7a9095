"""The portable reader of tensors. The peer is the pinned reader."""

import json
from collections.abc import Iterator
from typing import Any

import torch

import guardgen
from benchmarks.specs import checks_for
from benchmarks.timing import Result, race, versus
from guardgen.build.cache import load_extension
from guardgen.build.toolchain import as_portable
from guardgen.emit import generate

_MANY = 16
_SAMPLE = torch.zeros(2, 8, 4, 16, dtype=torch.float16)
_CASES = {
    "dtype and shape": {"torch": {"dtype": "float16", "shape": [2, 8, 4, 16]}},
    "with device, `contiguous` and `aligned`": {
        "torch": {
            **{"dtype": "float16", "shape": [2, 8, 4, 16], "device": "cpu"},
            **{"contiguous": True, "aligned": 16},
        }
    },
    "with device, strides and `requires_grad`": checks_for(_SAMPLE),
}


def _both(checks: dict[str, Any]) -> dict[str, Any]:
    """For each reader, a frame that checks one tensor and another that checks all."""
    names = [f"x{place}" for place in range(1 + _MANY)]
    signature = f"({', '.join(names)})"
    frames = {
        "one": {"signature": signature, "guards": {"x0": checks}},
        "all": {"signature": signature, "guards": dict.fromkeys(names, checks)},
    }
    spec = guardgen.loads(json.dumps({"frames": frames}))
    sources = generate(spec, module="guards", backend="c", origin="a spec")
    modules = {"portable": load_extension(as_portable(sources)), "pinned": load_extension(sources)}
    return {f"{way}_{name}": getattr(it, name) for way, it in modules.items() for name in frames}


def run() -> Iterator[Result]:
    tensors = tuple(_SAMPLE.clone() for _ in range(1 + _MANY))
    for case, checks in _CASES.items():
        guards = _both(checks)
        assert {guard(*tensors) for guard in guards.values()} == {0}
        names = guards | {"tensors": tensors}
        times = race([f"{name}(*tensors)" for name in guards], names, _MANY)
        yield Result(f"Each further tensor: {case}", times[1] - times[0], times[3] - times[2])
    calls = ("portable_one(*tensors)", "pinned_one(*tensors)")
    yield versus("A whole call that checks one tensor in that last way", *calls, names)
