"""Frames long enough that C cuts them into parts give the same answers, and hold nothing after."""

import json
import re
import sys
import types

import pytest

import guardgen
from guardgen.emit import generate

COUNT = 110


class Row:
    """Counts its reads, each of which runs Python."""

    def __init__(self, values):
        self.values, self.reads = values, []

    def __getattr__(self, name):
        self.reads.append(name)
        if self.values[name] is KeyboardInterrupt:
            raise KeyboardInterrupt
        return self.values[name]


def frames(count):
    names = [f"a{n}" for n in range(count)]
    sums = [f"x.{name} + y >= 0" for name in names]
    options = {"any_of": [{f".{name}": {"repr": "1000"} for name in names}, {".a0": {"is": None}}]}
    return {
        "conditions": {"where": sums},
        "slots": {"entries": [{"where": ["y", *sums, "y > 1"]}, {"where": sums[::-1]}]},
        "blocks": {"entries": [{"where": [f"x.{name} + y < 0"]} for name in names]},
        "arms": {
            "entries": [{"guards": {"y": {"equals": n}}, "where": [s]} for n, s in enumerate(sums)]
        },
        "one_long_option": {"guards": {"x": options}},
        "many_any_of": {
            "guards": {f"x.{n}": {"any_of": [{"repr": "1000"}, {"is": None}]} for n in names}
        },
        "many_options": {
            "guards": {"x": {"any_of": [{f".{n}": {"is": None}} for n in names[:COUNT]]}}
        },
    }


def text(count):
    return json.dumps(
        {"frames": {k: {"signature": "(x, y)", **v} for k, v in frames(count).items()}}
    )


@pytest.fixture(scope="module")
def both():
    spec = guardgen.loads(text(COUNT))
    return types.SimpleNamespace(c=guardgen.compile(spec, "c"), python=guardgen.compile(spec))


@pytest.mark.parametrize("frame", frames(1))
@pytest.mark.parametrize("odd", [1000, -1000, None, KeyboardInterrupt])
def test_parts_answer_as_the_evaluator_does(both, frame, odd):
    def outcome(call, place, y):
        usual = int("1000")
        row = Row({f"a{n}": odd if n == place else usual for n in range(COUNT)})
        before = sys.getrefcount(usual)
        try:
            answer = call(row, y)
        except KeyboardInterrupt:
            answer = "interrupted"
        assert sys.getrefcount(usual) == before
        return answer, row.reads

    def plainly(row, y):
        return guardgen.explain(getattr(both.python, frame), row, y).entry

    for place in (0, 64, COUNT - 1):
        for y in (0, 1, place):
            answer, reads = outcome(getattr(both.c, frame), place, y)
            assert answer == outcome(plainly, place, y)[0]
            assert reads == outcome(getattr(both.python, frame), place, y)[1]
            assert len(reads) == len(set(reads))


def test_ten_times_the_steps_make_no_function_ten_times_as_long():
    def longest(count):
        sources = generate(guardgen.loads(text(count)), module="m", backend="c", origin="m")
        bodies = re.findall(r"(?ms)^\{$(.*?)^\}$", sources.files["m.c"])
        return max(body.count("gg_raised") for body in bodies)

    assert longest(10 * COUNT) <= 1.5 * longest(COUNT)
