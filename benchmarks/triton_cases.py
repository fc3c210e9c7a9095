"""One contestant of triton_host.py, in a process of its own: it times each case that it is sent."""

import importlib
import os
import sys
import timeit
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl

import guardgen

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "frameworks" / "triton"))
from triton_recorder import Recorder


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def attend(
    q, k, v, out, scale, q_batch, q_head, q_row, k_batch, k_head, k_row, v_row, heads, rows,
    columns, WIDTH: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
    CAUSAL: tl.constexpr,
):  # fmt: skip
    at = tl.arange(0, WIDTH)
    query = tl.load(q + q_batch + q_head * heads + q_row * rows + at)
    key = tl.load(k + k_batch + k_head * heads + k_row * columns + at)
    tl.store(out + at, query * key * scale * tl.load(v + v_row + at))


@triton.heuristics({"EVEN": lambda args: args["n"] % 128 == 0})
@triton.autotune([triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 256})], key=["n"])
@triton.jit
def norm(
    x, weight, out, x_row, out_row, rows, n, eps, shift, EVEN: tl.constexpr, BLOCK: tl.constexpr
):
    at, row = tl.arange(0, BLOCK), tl.program_id(0) % rows
    value = tl.load(x + row * x_row + at, EVEN | (at < n)) * (tl.load(weight + at) + shift)
    tl.store(out + row * out_row + at, value + eps, at < n)


def grid(meta: dict[str, Any]) -> tuple[int, int]:
    return meta["rows"], meta["n"] // meta["BLOCK"]


x, y, z, out = (torch.ones(1, 4, 1024) for _ in range(4))
q, k, angle = torch.ones(1, 8, 4, 64), torch.ones(1, 8, 4, 64), torch.ones(1, 4, 64)
weight = torch.ones(1024)

LAUNCHES = {
    "5 arguments": "add[(4,)](x, y, out, 4096, 1024)",
    "19 arguments, 4 by keyword": """attend[8, 4](
        x, y, z, out, 0.125, 8192, 1024, 64, 8192, 1024, 64, 64, 8, 100, 128,
        WIDTH=64, BLOCK_M=64, BLOCK_N=32, CAUSAL=True)""",
    "`heuristics` over `autotune`, a grid function": """norm[grid](
        x, y, out, 1024, 1024, 4, 1024, 1e-6, 0.0)""",
}
# Whole calls, as a model makes them when it generates text.
LIGER = {
    "rms_norm": "x, weight, 1e-6",
    "fused_add_rms_norm": "x, y, weight, 1e-6",
    "layer_norm": "x, weight, weight, 1e-6",
    "swiglu": "x, y",
    "geglu": "x, y",
    "rope": "q, k, angle, angle",
    "softmax": "x",
}
LIGER_CALLS = {f"Liger's `{name}`": f"liger_{name}({args})" for name, args in LIGER.items()}


def main(contestant: str) -> None:
    recorder = Recorder()
    cases, names = dict(LAUNCHES), dict(globals())
    if contestant != "fbtriton":
        names |= vars(importlib.import_module("liger_kernel.transformers.functional"))
        cases |= LIGER_CALLS
    timers = {case: timeit.Timer(call, globals=names) for case, call in cases.items()}
    host = guardgen.accelerate("triton") if contestant == "guardgen" else None
    for _ in range(3):
        for timer in timers.values():
            timer.timeit(1)
            assert recorder.launches()
        if host:
            host.wait()
            assert not host.report().kept, host.report()
    recorder.set(is_recording=0)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # the same core for every contestant
    print(*cases, sep="\t", flush=True)
    for line in sys.stdin:
        case, loops = line.split("\t")
        print(timers[case].timeit(int(loops)) / int(loops), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
