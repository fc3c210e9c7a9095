"""Large guards try first what failed last, and that changes no answer and runs no user code."""

import json
import os
import random
import types

import pytest
import ways
from instruments import HAS_WITNESSES, Instrumented
from worlds import sources_of

import guardgen

SEEDS = range(int(os.environ.get("GUARDGEN_EXAMPLES", "12")))
LAYERS = 12
RAN = []


class Part:
    def __init__(self):
        self.rate, self.mode, self.sizes, self.flag, self.options = 0.5, "a", [1, 2], True, {}


class Loud(Part):
    """A part whose checks all run its own code."""

    def __getattribute__(self, name):
        RAN.append((id(self), name))
        return super().__getattribute__(name)


class Noisy:
    def __bool__(self):
        return not RAN.append((id(self), "bool"))

    def __len__(self):
        return RAN.append((id(self), "len")) or 0


def make_model():
    def layer():
        return types.SimpleNamespace(n=3, **{name: Part() for name in "abcd"})

    return types.SimpleNamespace(depth=LAYERS, layers=[layer() for _ in range(LAYERS)])


PART = {
    ".rate": {"equals": 0.5},
    ".mode": {"in": ["a", "b"]},
    ".sizes": {"equals": [1, 2]},
    ".flag": {"truthy": True},
    ".options": {"len": 0},
}
LAYER = {".n": {"equals": 3}} | {f".{name}": PART for name in "abcd"}
MODEL = {".depth": {"equals": LAYERS}, ".layers": {f"[{n}]": LAYER for n in range(LAYERS)}}
ONE = {"guards": {"model": MODEL, "seen(x)": {}, "x": {"equals": 1}}}
SEVERAL = {"entries": [ONE, {"guards": {"model.layers[0]": LAYER, "x": {"equals": 2}}}]}
FRAMES = {"one": ONE, "several": SEVERAL, "keyed": ONE | {"returns": "(x, model.depth)"}}
TEXT = json.dumps(
    {"externs": ["seen"], "frames": {k: {"signature": "(model, x)"} | v for k, v in FRAMES.items()}}
)
EXTERNS = {"seen": lambda x: RAN.append("seen")}
CHANGES = [
    *[("rate", 0.25), ("mode", "b"), ("mode", "c"), ("sizes", [1]), ("sizes", None)],
    *[("flag", 0), ("flag", Noisy()), ("options", Noisy()), ("options", [1]), ("__class__", Loud)],
]


@pytest.fixture(scope="module", params=["c", "c_module"])
def guards(request):
    return ways.build(request.param, TEXT, **EXTERNS)


def observed(guard, *args):
    RAN.clear()
    return guard(*args), list(RAN)


@pytest.mark.parametrize("seed", SEEDS)
def test_answers_and_user_code_through_changes(guards, seed):
    rng, model, undo = random.Random(seed), make_model(), []
    oracle = ways.build("evaluator", TEXT, **EXTERNS)
    for _ in range(25):
        if undo and rng.random() < 0.5:
            setattr(*undo.pop())
        else:
            part = getattr(rng.choice(model.layers), rng.choice("abcd"))
            name, value = rng.choice(CHANGES)
            undo.append((part, name, getattr(part, name)))
            setattr(part, name, value)
        x = rng.choice([1, 1, 2, 3])
        for frame in FRAMES:
            answer, allowed = observed(getattr(oracle, frame), model, x)
            for _ in range(rng.choice([1, 3, 12])):
                got, ran = observed(getattr(guards, frame), model, x)
                assert got == answer
                assert all(ran.count(call) <= allowed.count(call) for call in ran)


@pytest.mark.skipif(not HAS_WITNESSES, reason="reads need the interpreter's layout")
def test_the_same_miss_runs_only_the_way_to_it():
    instrumented = Instrumented(sources_of(guardgen.loads(TEXT)))
    bound, other, model = *(instrumented.module.bind(**EXTERNS) for _ in range(2)), make_model()
    model.layers[-1].d.rate = 0.25
    for call in (lambda: bound.one(model, 1), lambda: other.several(model, 1)):
        first, again = (instrumented.runs_in(call) for _ in range(2))
        assert again < first / 3
    model.layers[-1].d.rate = 0.5
    assert [bound.one(model, 1) for _ in range(20)] == [0] * 20
    assert observed(bound.one, model, 5) == (None, ["seen"])
    assert observed(bound.one, model, 5) == (None, [])  # straight to the argument


@pytest.mark.parametrize("way", ["c", "c_module"])
def test_a_probe_keeps_the_type_test_of_an_extern(way):
    first = {"guards": {"W": {"numpy": {"shape": ["n"]}}, "y": {"len": "k"}}, "where": "k == n"}
    frame = {"signature": "(model, y)", "guards": {"model": MODEL}}
    frame["entries"] = [first, {"guards": {"y.ok": {"type": "int"}}}]
    guard = ways.build(way, json.dumps({"externs": ["W"], "frames": {"f": frame}}), W=1.5).f
    assert {guard(make_model(), [0]) for _ in range(30)} == {None}
