"""Each way to get a guard, in both back ends. The peer is a hand-written Python function."""

import importlib.machinery
import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import guardgen
from benchmarks.python import function_for
from benchmarks.specs import text_for
from benchmarks.timing import Result, race

_BACKENDS = {"c": "C", "python": "Python"}
_VALUES = (np.zeros((3, 5)), "causal", 0.25, 4096)


def _imported(text: str, backend: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "timed.yaml").write_text(text)
        command = ["-m", "guardgen", "build", "timed.yaml", "-o", ".", "--backend", backend]
        subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
        found = importlib.machinery.PathFinder.find_spec("timed", [folder])
        assert found and found.loader
        module = importlib.util.module_from_spec(found)
        found.loader.exec_module(module)
    return module


def _compare(count: int, backend: str) -> Iterator[Result]:
    call = {f"a{number}": _VALUES[number % len(_VALUES)] for number in range(count)}
    text, parameters = text_for([call]), ", ".join(call)
    guards, check = guardgen.compile(guardgen.loads(text), backend), function_for(call)
    target = eval(f"lambda {parameters}: 0")
    names = call | {"module": _imported(text, backend).f, "compiled": guards.f, "check": check}
    names["dispatch"] = guards.dispatch("f", dict.fromkeys(guards.ENTRIES["f"], target), target)
    names["by_hand"] = function_for(call, then=target)
    arguments = {
        "a hit": parameters,
        "a hit by keyword": ", ".join(f"{name}={name}" for name in reversed(call)),
        "a miss at the last": parameters.rpartition(" ")[0] + " 0",
    }
    for case, passed in arguments.items():
        functions = ("module", "compiled", "check", "dispatch", "by_hand")
        *ours, peer, dispatched, by_hand = race([f"{f}({passed})" for f in functions], names)
        label = f"{_BACKENDS[backend]}, {count} arguments, {case}"
        yield Result(f"{label}: imported", ours[0], peer)
        yield Result(f"{label}: `compile`", ours[1], peer)
        yield Result(f"{label}: `dispatch`", dispatched, by_hand)


def run() -> Iterator[Result]:
    for backend in _BACKENDS:
        for count in (4, 40):
            yield from _compare(count, backend)
