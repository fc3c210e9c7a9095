"""Build `rows.yaml` with both back ends, call it on real arrays, explain a miss, and time it."""

import importlib
import subprocess
import sys
import tempfile
import timeit
from fractions import Fraction
from pathlib import Path
from types import ModuleType

import numpy as np

import guardgen

SPEC = Path(__file__).with_name("rows.yaml")
NAMES = {
    "x": np.ones((100, 64), np.float32),
    "w": np.ones(64, np.float32),
    "options": {"mode": "fast", "ratio": Fraction(2, 3)},
}
HIT, OTHER_HIT, MISS = "x, w", "x, w, 2.0, options=options", "x, w, 2.0"


def build(backend: str, folder: Path) -> ModuleType:
    print(f"$ guardgen build {SPEC.name} --backend {backend}")
    command = ["guardgen", "build", SPEC, "--backend", backend, "-o", folder / f"{backend}_build"]
    subprocess.run([sys.executable, "-m", *command], check=True, stdout=subprocess.DEVNULL)
    return importlib.import_module(f"{backend}_build.rows")


def show_calls(rows: ModuleType) -> None:
    names = NAMES | {"scale_rows": rows.scale_rows}
    for arguments in (HIT, OTHER_HIT, MISS):
        call = f"scale_rows({arguments})"
        entry = eval(call, names)
        outcome = "None" if entry is None else f"{entry} ({rows.ENTRIES['scale_rows'][entry]})"
        seconds = min(timeit.repeat(call, globals=names, number=100_000)) / 100_000
        print(f"  {call:<40} -> {outcome:<16} {seconds * 1e9:4.0f} ns")
    print()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, folder)
        for backend in ("python", "c"):
            show_calls(build(backend, Path(folder)))
    guards = guardgen.compile(guardgen.load(SPEC))
    print(f"Why does scale_rows({MISS}) miss?\n")
    print(guardgen.explain(guards.scale_rows, NAMES["x"], NAMES["w"], 2.0))


if __name__ == "__main__":
    main()
