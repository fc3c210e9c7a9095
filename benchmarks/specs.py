"""Specs that pin sample arguments, as a JIT's would."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import guardgen
from benchmarks.transformer import HOOKS, settings


def checks_for(value: Any) -> dict[str, Any]:
    if isinstance(value, torch.nn.Module):
        return module_checks(value)
    if isinstance(value, np.ndarray):
        return {"numpy": {"dtype": value.dtype.name, "shape": value.shape}}
    if not isinstance(value, torch.Tensor):
        return {"equals": value}
    return {
        "torch": {
            "dtype": str(value.dtype).removeprefix("torch."),
            "device": str(value.device),
            "shape": value.shape,
            "strides": value.stride(),
            "requires_grad": value.requires_grad,
        }
    }


def module_checks(module: torch.nn.Module) -> dict[str, Any]:
    """Children and parameters are reached as users write them: `.layers[0].weight`."""
    kind = type(module)
    checks = {"type": f"{kind.__module__}.{kind.__name__}", ".training": {"is": False}}
    checks |= {f".{name}": {"len": 0} for name in HOOKS}
    checks |= {f".{name}": {"equals": value} for name, value in settings(module).items()}
    for name, child in (module._parameters | module._modules).items():
        checks[f"[{name}]" if name.isdigit() else f".{name}"] = checks_for(child)
    return checks


def text_for(calls: Sequence[dict[str, Any]]) -> str:
    """The frame `f`, with an entry for each call."""
    entries = [{"guards": {name: checks_for(v) for name, v in call.items()}} for call in calls]
    frame = {"signature": f"({', '.join(calls[0])})", "entries": entries}
    has_module = any(isinstance(value, torch.nn.Module) for value in calls[0].values())
    imports = ["torch", "benchmarks.transformer"] if has_module else []
    return json.dumps({"imports": imports, "frames": {"f": frame}})


def guard_for(calls: Sequence[dict[str, Any]], backend: str) -> Any:
    guard = guardgen.compile(guardgen.loads(text_for(calls)), backend).f
    assert [guard(**call) for call in calls] == list(range(len(calls)))
    return guard


def tensor_calls(count: int) -> list[dict[str, Any]]:
    """Two tensors and an int. The calls differ in a size, in the dtype and in the int."""
    calls = []
    for number in range(count):
        rows, dtype = 1 + number // 4, (torch.float32, torch.bfloat16)[number % 2]
        x, w = torch.zeros(rows, 8, dtype=dtype), torch.zeros(8, 4, dtype=dtype)
        calls.append({"x": x, "w": w, "n": 3 + number // 2 % 2})
    return calls
