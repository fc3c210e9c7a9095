"""Guards on MindSpore tensors, against the time that PIJit reports for its own."""

import re
import statistics
import subprocess
import sys
from collections.abc import Iterator

import mindspore

import guardgen
from benchmarks.timing import Result, race

_SPEC = """
frames:
  scale:
    signature: (x, y, n)
    guards:
      x: {mindspore: {dtype: float32, shape: [16, 4]}}
      y: {mindspore: {dtype: float32, shape: [16, 4]}}
      n: {equals: 3}
"""
_CALLS, _RUNS = 20_000, 3


def _arguments() -> tuple[mindspore.Tensor, mindspore.Tensor, int]:
    rows = [[1.0] * 4] * 16
    return mindspore.Tensor(rows, mindspore.float32), mindspore.Tensor(rows, mindspore.float32), 3


def _run_pijit() -> None:
    mindspore._c_expression.update_pijit_default_config(LOG_PERF=True)

    @mindspore.jit(capture_mode="bytecode")
    def scale(x: mindspore.Tensor, y: mindspore.Tensor, n: int) -> mindspore.Tensor:
        return x * n + y

    arguments = _arguments()
    for _ in range(_CALLS):
        scale(*arguments)


def _pijit_seconds() -> float:
    """PIJit prints its totals only as the process ends."""
    command = [sys.executable, "-m", __name__]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    ((calls, seconds),) = re.findall(r"^CheckGuard +(\d+) +([\d.]+)", output, re.MULTILINE)
    return float(seconds) / int(calls)


def run() -> Iterator[Result]:
    peer = statistics.median(_pijit_seconds() for _ in range(_RUNS))
    names = dict(zip("xyn", _arguments(), strict=True))
    for backend, title in (("c", "C"), ("python", "Python")):
        guard = guardgen.compile(guardgen.loads(_SPEC), backend).scale
        assert guard(**names) == 0
        (ours,) = race(["guard(x, y, n)"], names | {"guard": guard})
        yield Result(f"Two tensors and an int, {title}", ours, peer)


if __name__ == "__main__":
    _run_pijit()
