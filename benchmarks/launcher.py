"""C back end, a launcher through `dispatch`. The peer is a Python key and a dict."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import guardgen
from benchmarks.timing import Result, race

_SPEC = Path(__file__).parent.parent / "examples" / "launcher.yaml"
_PARAMETERS = (
    "a, b, c, bias, M, N, K, stride_am, stride_ak, stride_bk, stride_bn, stride_cm, stride_cn,"
    " alpha, BLOCK_M, BLOCK_N, BLOCK_K, GROUP_M, ACTIVATION"
)
# The same checks as the spec's, in one flat tuple, as Triton's launcher builds its key.
_KEY = """(
    type(a), a.dtype, a.ndim, a.flags.c_contiguous, type(b), b.dtype, b.ndim, b.flags.c_contiguous,
    type(c), c.dtype, c.ndim, c.flags.c_contiguous,
    type(bias), bias.dtype, bias.ndim, bias.flags.c_contiguous,
    type(M), type(N), type(K), M % 16 == 0 and N % 16 == 0 and K % 16 == 0,
    type(stride_am), type(stride_ak), stride_ak, type(stride_bk), type(stride_bn), stride_bn,
    type(stride_cm), type(stride_cn), stride_cn, type(alpha),
    type(BLOCK_M), BLOCK_M, type(BLOCK_N), BLOCK_N, type(BLOCK_K), BLOCK_K, type(GROUP_M), GROUP_M,
    type(ACTIVATION), ACTIVATION,
)"""
# A launcher that lists no entries: it makes the same checks, and returns what they leave open.
_KEYED = f"""
frames:
  matmul:
    signature: ({_PARAMETERS})
    guards:
      a: &matrix {{numpy: {{shape: [_, _], contiguous: true}}}}
      b: *matrix
      c: *matrix
      bias: {{numpy: {{shape: [_], contiguous: true}}}}
      stride_ak: &one {{equals: 1}}
      stride_bn: *one
      stride_cn: *one
      M: &int {{type: int}}
      N: *int
      K: *int
      stride_am: *int
      stride_bk: *int
      stride_cm: *int
      alpha: {{type: float}}
    returns: >-
      (a.dtype, b.dtype, c.dtype, bias.dtype, M % 16 == 0 and N % 16 == 0 and K % 16 == 0,
      BLOCK_M, BLOCK_N, BLOCK_K, GROUP_M, ACTIVATION)
"""


def _function(body: str, **names: Any) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(f"lambda {_PARAMETERS}: {body}", names)
    return function


def run() -> Iterator[Result]:
    matrix, vector = np.zeros((256, 256), "float32"), np.zeros(256, "float32")
    values = (
        *[matrix] * 3,
        vector,
        256,
        256,
        256,
        256,
        1,
        256,
        1,
        256,
        1,
        1.0,
        64,
        64,
        64,
        4,
        "gelu",
    )
    kernel = _function("1")
    guards = guardgen.compile(guardgen.load(_SPEC), "c")
    ours = guards.dispatch("matmul", dict.fromkeys(guards.ENTRIES["matmul"], kernel))
    peer = _function(f"table[{_KEY}]({_PARAMETERS})", table={_function(_KEY)(*values): kernel})
    assert ours(*values) == peer(*values) == 1

    parameters = _PARAMETERS.split(", ")
    names = {"ours": ours, "peer": peer, "kernel": kernel}
    names |= dict(zip(parameters, values, strict=True))
    by_keyword = ", ".join([*parameters[:-5], *(f"{name}={name}" for name in parameters[-5:])])
    for case, arguments in (("19 arguments", _PARAMETERS), ("5 of them by keyword", by_keyword)):
        calls = [f"{function}({arguments})" for function in ("ours", "peer", "kernel")]
        with_ours, with_peer, alone = race(calls, names)
        yield Result(f"{case}, with an empty Python kernel", with_ours, with_peer)
        yield Result(f"{case}, less a direct call of that", with_ours - alone, with_peer - alone)
    yield from _many_keys(values, kernel)


def _many_keys(values: tuple[Any, ...], kernel: Callable[..., Any]) -> Iterator[Result]:
    tiles = itertools.product(*[(16, 32, 64, 128, 256)] * 3, (1, 2, 4, 8), ("relu", "gelu"))
    calls = [(*values[:-5], *tile) for tile in tiles]
    table = {_function(_KEY)(*call): kernel for call in calls}
    ours = guardgen.compile(guardgen.loads(_KEYED), "c").dispatch("matmul", make=lambda _: kernel)
    peer = _function(f"table[{_KEY}]({_PARAMETERS})", table=table)
    assert len(table) == sum(ours(*call) for call in calls) == 1000

    names = {"ours": ours, "peer": peer, "kernel": kernel, "calls": calls}
    loops = [f"for call in calls: {function}(*call)" for function in ("ours", "peer", "kernel")]
    with_ours, with_peer, alone = race(loops, names, calls=len(calls))
    case = "`make`, 1,000 keys in turn"
    yield Result(f"{case}, with an empty Python kernel", with_ours, with_peer)
    yield Result(f"{case}, less a direct call of that", with_ours - alone, with_peer - alone)
