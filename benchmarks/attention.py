"""`examples/attention.yaml`. The peer is the same checks as hand-written asserts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

import guardgen
from benchmarks.timing import Result, race

_SPEC = Path(__file__).parent.parent / "examples" / "attention.yaml"
_HALVES = (torch.float16, torch.bfloat16)


def _by_hand(q: Any, k: Any, v: Any, bias: Any = None, causal: Any = False) -> Any:
    """It reads each attribute once, and trusts that the tensors are dense."""
    assert isinstance(q, torch.Tensor) and isinstance(k, torch.Tensor)
    assert isinstance(v, torch.Tensor)
    dtype, device, shape = q.dtype, q.device, k.shape
    assert dtype in _HALVES and k.dtype is dtype and v.dtype is dtype
    assert k.device == device and v.device == device
    batch, rows, heads, width = q.shape
    its_batch, columns, groups, its_width = shape
    assert its_batch == batch and its_width == width and v.shape == shape
    if bias is not None:
        assert isinstance(bias, torch.Tensor) and bias.dtype is dtype and bias.device == device
        assert bias.shape == (rows, columns)
    assert type(causal) is bool
    assert heads % groups == 0, f"{heads} heads cannot be shared among {groups} groups"
    assert q.stride(-1) == 1 and k.stride(-1) == 1 and v.stride(-1) == 1
    assert width % 8 == 0 and width <= 256
    tile = 64 if width <= 64 else 128 if width <= 128 else 256
    return tile, dtype, causal, bias is not None, heads // groups


def _kernel(q: Any, k: Any, v: Any, bias: Any = None, causal: Any = False) -> None:
    pass


def run() -> Iterator[Result]:
    q, k, v = (torch.zeros(2, 16, heads, 128, dtype=torch.bfloat16) for heads in (8, 2, 2))
    names = {"q": q, "k": k, "v": v, "bias": q.new_zeros(16, 16), "by_hand": _by_hand}
    table = {_by_hand(q, k, v): _kernel}

    def launch_by_hand(q: Any, k: Any, v: Any, bias: Any = None, causal: Any = False) -> None:
        return table[_by_hand(q, k, v, bias, causal)](q, k, v, bias, causal)

    for backend, label in (("c", "C"), ("python", "Python")):
        guards = guardgen.compile(guardgen.load(_SPEC), backend)
        names |= {"ours": guards.attention, "launch_by_hand": launch_by_hand}
        names["launch"] = guards.dispatch("attention", make=lambda key: _kernel)
        cases = {
            "three tensors": "q, k, v",
            "with a bias and a keyword": "q, k, v, bias, causal=True",
        }
        for case, arguments in cases.items():
            calls = [f"{function}({arguments})" for function in ("ours", "by_hand")]
            assert eval(" == ".join(calls), dict(names))
            yield Result(f"{label}, {case}", *race(calls, names))
        calls = ["launch(q, k, v)", "launch_by_hand(q, k, v)"]
        yield Result(f"{label}, on to an empty kernel through `make`", *race(calls, names))
