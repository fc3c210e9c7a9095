import json
from pathlib import Path

import black
import pytest

import guardgen
from guardgen.emit import generate
from guardgen.output.quick_black import laid_out

EXAMPLES = Path(__file__).parents[2] / "examples"
CHECKS = [
    {"equals": 1e16},
    {"equals": 1e-7},
    {"in": ["is not", "it's", 'a "b"', "naïve", None]},
    {"type": "list", "len": 3, "[0]": {"is": "model"}},
    {"numpy": {"dtype": "float32", "shape": [7, 64], "contiguous": True}},
    {"any_of": [{".a": {"repr": "x"}}, {"each": {".b": {"equals": -0.0}}}]},
]


@pytest.mark.parametrize("externs", [["model"], []])
def test_a_module_is_laid_out_just_as_black_would(externs):
    def entry(n):
        guards = {f"x.f{'ield' * (k + n % 4)}{n}_{k}": check for k, check in enumerate(CHECKS)}
        return {"guards": guards, "where": [f"x.n ** 2 > y ** {n} or y.f({n}, key=b'k')[1:]"]}

    frame = {"signature": "(x, y)", "entries": [entry(n) for n in range(8)]}
    imports = [] if externs else ["os as model"]
    spec = guardgen.loads(
        json.dumps({"imports": imports, "externs": externs, "frames": {"f": frame}})
    )
    assert_as_black(spec)


@pytest.mark.parametrize("name", ["launcher", "model", "rows"])
def test_so_is_each_example(name):
    assert_as_black(guardgen.load(EXAMPLES / f"{name}.yaml"))


def assert_as_black(spec):
    source = generate(spec, module="m", backend="python", origin="m.yaml").files["m.py"]
    assert laid_out(source, is_stub=False) == black.format_str(source, mode=black.Mode())
