"""A repeated subtree is emitted once, and no function grows with the spec."""

import json
import re

import pytest

import guardgen
from guardgen.emit import generate

MOST_LINES = 2500


def layer(width):
    leaves = {f".p{n}": {"type": "int", "equals": width + n} for n in range(8)}
    return {".attention": leaves, ".marker_of_a_layer": {"is": None}}


def text_of(checks, backend):
    spec = guardgen.loads(json.dumps({"frames": {"f": {"signature": "(x)", "guards": checks}}}))
    sources = generate(spec, module="guards", backend=backend, origin="guards.yaml")
    return sources.files["guards.c" if backend == "c" else "guards.py"]


@pytest.mark.parametrize("backend", ["python", "c"])
def test_like_layers_share_one_function(backend):
    few, many = (
        text_of({"x.layers": {f"[{n}]": layer(64) for n in range(count)}}, backend)
        for count in (32, 64)
    )
    assert few.count("marker_of_a_layer") == many.count("marker_of_a_layer") < 32


@pytest.mark.parametrize("backend", ["python", "c"])
def test_a_miss_names_the_one_of_the_like_layers(backend):
    guards = {"x": {f"[{n}]": {".real": {"equals": 1}} for n in range(5)}}
    frame = {"signature": "(x)", "raises": "ValueError", "guards": guards}
    f = guardgen.compile(guardgen.loads(json.dumps({"frames": {"f": frame}})), backend=backend).f
    with pytest.raises(ValueError, match=r"x\[3\].real: expected 1, got 7"):
        f([1, 1, 1, 7, 1])


SHAPES = {
    "like_layers": {"x.layers": {f"[{n}]": layer(64) for n in range(600)}},
    "unlike_layers": {"x.layers": {f"[{n}]": layer(10 * n) for n in range(300)}},
    "flat_attributes": {f"x.a{n}": {"equals": n} for n in range(2000)},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_c_functions_are_bounded(shape):
    bodies = re.findall(r"^{$.*?^}$", text_of(SHAPES[shape], "c"), re.MULTILINE | re.DOTALL)
    assert max(body.count("\n") for body in bodies) < MOST_LINES
