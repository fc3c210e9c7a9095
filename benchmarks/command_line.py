"""The `guardgen` command, from the start of its process to the end."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Result

_SMALL = Path(__file__).parent.parent / "examples" / "rows.yaml"


def _large(count: int) -> str:
    """No two guards are alike, so none can share code."""
    guards = {}
    for n in range(count):
        checks = (
            {"equals": n},
            {"in": [f"mode{n}", None]},
            {"type": "list", "len": n},
            {"numpy": {"dtype": "float32", "shape": [n, 64]}},
        )
        guards[f"model.layers[{n // 10}].field{n % 10}"] = checks[n % len(checks)]
    return json.dumps({"frames": {"f": {"signature": "(model)", "guards": guards}}}, indent=1)


def _seconds(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "guardgen", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def _commands(case: str, spec: Path, call: str, scratch: str, rounds: int) -> Iterator[Result]:
    folders = [Path(scratch, f"{spec.stem}{number}") for number in range(rounds)]
    for command in ("build", "build --check", "diff"):
        times = [_seconds(*command.split(), spec, "-o", folder) for folder in folders]
        yield Result(f"`{command}`, {case}", statistics.median(times))
    for command, *rest in (["show"], ["explain", call], ["profile", call]):
        times = [_seconds(command, spec, *rest) for _ in range(rounds)]
        yield Result(f"`{command}`, {case}", statistics.median(times))


def run() -> Iterator[Result]:
    for command in ("--help", "schema"):
        yield Result(f"`{command}`", statistics.median(_seconds(command) for _ in range(5)))
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(scratch, "large.yaml")
        large.write_text(_large(3000))
        yield from _commands("a small spec", _SMALL, "scale_rows(1, 2)", scratch, 5)
        yield from _commands("3,000 guards", large, "f(None)", scratch, 3)
