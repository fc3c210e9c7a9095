"""Specs that pin sample arguments, as a JIT's would."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import guardgen


def checks_for(value: Any) -> dict[str, Any]:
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


def text_for(calls: Sequence[dict[str, Any]]) -> str:
    """The frame `f`, with an entry for each call."""
    entries = [{"guards": {name: checks_for(v) for name, v in call.items()}} for call in calls]
    return json.dumps(
        {"frames": {"f": {"signature": f"({', '.join(calls[0])})", "entries": entries}}}
    )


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
