"""The shape of the decision graph. What it answers is tested in tests/behaviour."""

import json
import sys
import tracemalloc
import warnings

import numpy as np
import pytest

import guardgen
from guardgen.emit import generate
from guardgen.plan import plan
from guardgen.plan.graph import FirstOf, Switch


def spec_of(*entries, **root):
    nodes = [e if {"guards", "where"} & e.keys() else {"guards": e} for e in entries]
    frame = {"signature": "(x, y)", **root, **({"entries": nodes} if nodes else {})}
    return guardgen.loads(json.dumps({"frames": {"f": frame}}))


def root_of(*entries, **root):
    spec = spec_of(*entries, **root)
    return plan(spec, spec.frames[0]).root


def switches(root):
    return [branch.then for branch in root.walk() if isinstance(branch.then, Switch)]


def count_steps(root):
    return sum(len(branch.steps) for branch in root.walk())


def test_entries_that_differ_in_constants_become_one_table():
    array = lambda n: {"numpy": {"dtype": ("int8", "float32")[n % 2], "shape": [n // 2, 4]}}  # noqa: E731
    root = root_of(*({"x": array(n), "y": {"equals": f"mode{n % 3}"}} for n in range(64)))
    (switch,) = switches(root)
    assert [subject.op.name for subject in switch.subjects] == ["dtype", "size", "exact"]
    assert [case.branch.steps for case in switch.cases] == [()] * 64


def test_entries_that_differ_deep_in_a_literal_become_one_table():
    root = root_of(*({"x": {"equals": {"size": [n, 3], "mode": f"m{n % 2}"}}} for n in range(8)))
    (switch,) = switches(root)
    assert [case.branch.steps for case in switch.cases] == [()] * 8


def test_a_wildcard_splits_the_table_so_that_it_keeps_its_turn():
    keyed = [{"x": {"equals": n}} for n in range(10)]
    root = root_of(*keyed[:5], {"y": {"is": None}}, *keyed[5:])
    assert [len(switch.cases) for switch in switches(root)] == [5, 5]


def test_overlapping_lists_are_not_switched_apart():
    assert not switches(root_of(*({"x": {"in": [n, n + 1]}} for n in range(8))))


def test_a_few_cases_are_tested_in_turn():
    then = root_of({"x": {"equals": 1}}, {"x": {"equals": 2}}).then
    assert isinstance(then, FirstOf)
    assert then.exclusive


def test_a_shared_read_is_made_once_but_not_ahead_of_the_test_before_it():
    shared = root_of({"x.a": {"truthy": True}}, {"x.a": {"len": 0}})
    guarded = root_of({"y": {"is": None}, "x.a": {"truthy": True}}, {"x.a": {"len": 0}})
    assert [step.source for step in shared.steps] == ["x.a"]
    assert guarded.steps == ()


def test_implied_checks_are_dropped():
    implied = {"x": {"type": "int", "is_not": None, "isinstance": "int", "in": [1, 2]}}
    root = root_of({"guards": implied, "where": ["x == 1"]}, guards={"x": {"equals": 1}})
    assert count_steps(root) == 2  # the type and the value


@pytest.mark.parametrize(
    ("entries", "why"),
    [
        ([{"x": {"in": [1, 2]}}, {"y": {"is": None}, "x": {"equals": 2}}], "'entry_0' comes first"),
        ([{"x": {}}, {"y": {"len": 1}}], "'entry_0' comes first"),
        ([{"y": {"len": 1}}, {"x": {"type": "str", "equals": 1}}], "its checks cannot all hold"),
        ([{"y": {"len": 1}}, {"where": ["x", "not x"]}], "its checks cannot all hold"),
    ],
)
def test_an_unreachable_entry_draws_a_warning_with_its_place(entries, why):
    message = rf"<string>:1:\d+: entry 'entry_1' of f can never be reached: {why}"
    with pytest.warns(guardgen.UnreachableEntryWarning, match=message):
        assert list(root_of(*entries).entries()) == [0]


def test_a_broader_entry_after_a_narrower_one_draws_none():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        root = root_of({"x": {"equals": 2}}, {"x": {"in": [1, 2]}}, {"x": {"type": "int"}})
    assert list(root.entries()) == [0, 1, 2]


def staircase(count):
    """Each entry shares a little more with the next, and skips what another one tests."""
    return [
        {f"x.a{m % 7}": {"equals": n % 3} for m in range(n, n + 3)} | {"y": {"len": n}}
        for n in range(count)
    ]


@pytest.mark.parametrize("backend", ["python", "c"])
def test_the_output_grows_in_proportion_to_the_spec(backend):
    def lines(count):
        sources = generate(spec_of(*staircase(count)), module="m", backend=backend, origin="m")
        return next(iter(sources.files.values())).count("\n")

    assert lines(400) - lines(200) <= 2.1 * (lines(200) - lines(100))


def test_a_hit_of_native_checks_allocates_nothing():
    array = {"numpy": {"dtype": "float32", "shape": ["rows", 300], "aligned": 4}}
    entries = [
        {"guards": {"y": {"equals": n}}, "where": ["rows * 1000 + y > 70000"]} for n in range(400)
    ]
    guards = guardgen.compile(spec_of(*entries, guards={"x": array}), "c")
    f, x = guards.f, np.zeros((300, 300), "float32")
    call = guards.dispatch("f", dict.fromkeys(guards.ENTRIES["f"], lambda x, y: y))

    def peak(function):
        tracemalloc.start()
        function(x, y=399)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert f(x, y=399) == call(x, y=399) == 399
    assert peak(f) == 0
    assert peak(call) == 0 or sys.version_info < (3, 11)  # where the target's frame is an object
