"""The builder, as a tracer uses it."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from guardgen.jit import Builder, Trace, UnguardableError

LIMIT = 8


def one(x):
    return len(x) < LIMIT


def two(x, y=3):
    pass


def guard_of(value, record):
    with Builder(one, (value,)) as builder:
        record(builder.arguments["x"])
        return builder.finish().compile()


def sources(builder):
    return [guard.source.text for guard in builder.finish().node.guards]


KEPT = [1]


@pytest.mark.parametrize(
    "record, value, hit, miss",
    [
        (Trace.guard_identity, KEPT, KEPT, [1]),
        (Trace.guard_type, 1, 2, True),
        (Trace.guard_length, "ab", [1, 2], "a"),
        (Trace.guard_truth, 0, "", 1),
        (Trace.guard_repr, [1], [1], [1.0]),
        (Trace.guard_equal, [{1}], [{1}], [{2}]),
        (Trace.guard, [1, [2]], [1, [2]], [1, [3]]),
        (lambda x: x.guard_attribute("real"), 1, 2.0, "a"),
        (lambda x: x.guard_attribute("real"), "a", None, 1),
        (lambda x: x.guard_equal(depth=0), [1, [2]], [5, []], [1]),
        (lambda x: x.guard_equal(depth=1), [1, {"k": 2}], [1, {"k": 3}], [2, {"k": 2}]),
        (lambda x: x.guard_equal(depth=2), [1, {"k": 2}], [1, {"k": 2}], [1, {"k": 3}]),
        (lambda x: x.item(0).attr("imag").guard_equal(), [1j], (5 + 1j,), [2j]),
        (lambda x: x.item(x.item(0)).guard_equal(), [1, 7], [2, 0, 7], [0, 7]),
        (lambda x: x.type().attr("__name__").guard_equal(), 1, 2, 1.0),
        (lambda x: x.apply(sorted).guard_equal(), [2, 1], (1, 2), [3]),
        (lambda x: x.builder.call(divmod, x, 4).item(1).guard_equal(), 5, 9, 6),
        (lambda x: x.builder.operation("a % n == 0", a=x, n=16).guard_truth(), 32, 0, 8),
        (lambda x: x.builder.operation("x > 3").guard_truth(), 1, 3, 4),
        (lambda x: x.attr("a b").guard(), *(SimpleNamespace(**{"a b": n}) for n in (1, 1, 2))),
    ],
)
def test_levels_and_traces(record, value, hit, miss):
    guard = guard_of(value, record)
    assert (guard(value), guard(hit), guard(miss)) == (0, 0, None)


def test_globals_builtins_and_cells(monkeypatch):
    step = 1

    def fn():
        return len, LIMIT, step

    builder = Builder(fn)
    for trace in (builder.global_name("LIMIT"), builder.global_name("len"), builder.cell("step")):
        trace.guard()
    with pytest.raises(NameError):
        builder.global_name("undefined")
    guard = builder.finish().compile()
    for name in ("LIMIT", "len", "undefined"):
        with monkeypatch.context() as patch:
            assert guard() == 0
            patch.setitem(globals(), name, 0)
            assert guard() is None
    step = 2
    assert guard() is None


def test_a_value_is_guarded_as_it_was_when_recorded():
    value = [{1}]
    builder = Builder(one, (value,))
    builder.arguments["x"].guard_equal()
    value[0].add(2)
    guard = builder.finish().compile()
    assert (guard([{1}]), guard(value)) == (0, None)


def test_equal_guards_are_stored_once():
    builder = Builder(one, ([{1}],))
    for _ in range(3):
        builder.arguments["x"].item(0).guard_equal()
    assert len(builder) == 1


def test_speculations_nest():
    builder = Builder(one, ([[1], [2], [3]],))
    x = builder.arguments["x"]
    builder.checkpoint()
    x.item(0).guard()
    builder.checkpoint()
    x.item(0).guard()
    x.item(1).guard()
    builder.rollback()
    x.item(2).guard()
    builder.commit()
    assert sources(builder) == ["x[0]", "x[2]"]
    x.item(1).guard()
    assert sources(builder) == ["x[0]", "x[2]", "x[1]"]
    with pytest.raises(RuntimeError, match="no checkpoint"):
        builder.rollback()


def test_a_refusal_leaves_the_builder_as_it_was():
    builder = Builder(one, ([[1], iter(())],))
    with pytest.raises(UnguardableError):
        builder.arguments["x"].guard()
    assert builder.finish().clauses == ()


def test_inlining_moves_guards_onto_the_callers_sources():
    callee = Builder(two, ({1},))
    callee.guard_call()
    caller = Builder(one, ([{1}, {2}],))
    x = caller.arguments["x"]
    x.item(1).guard_equal()
    caller.inline(callee.finish(), x=x.item(0))
    guard = caller.finish().compile()
    assert [guard(value) for value in ([{1}, {2}], [{2}, {2}], [{1}, {1}])] == [0, None, None]
    assert "3" not in sources(caller)  # the guard on the default was folded away
    caller.inline(callee.finish(), x=x.item(0), y=4)
    assert caller.finish().compile()([{1}, {2}]) is None
    with pytest.raises(TypeError, match="needs a trace for 'x'"):
        caller.inline(callee.finish())


def test_several_groups_can_each_be_distinct():
    a, b = [], []
    builder = Builder(one, ([a, b, a, b],))
    items = [builder.arguments["x"].item(place) for place in range(4)]
    builder.distinct(*items[:2])
    builder.distinct(*items[2:])
    guard = builder.finish().compile()
    assert [guard(x) for x in ([a, b, b, a], [a, a, a, b], [a, b, b, b])] == [0, None, None]


def test_guards_under_one_object_are_brought_together():
    builder = Builder(two, ([[1], 2], 3))
    x, y = builder.arguments.values()
    for trace in (x, x.item(0), y, x.item(1), x.item(0).item(0)):
        trace.guard_type()
    assert sources(builder) == ["x", "x[0]", "x[0][0]", "x[1]", "y"]


def test_constants_fold():
    builder = Builder(one, (1,))
    size = builder.operation("a * b", a=builder.constant((2, 3)).item(1), b=4)
    size.guard_equal()
    builder.operation("n > 5", n=size).guard_truth()
    builder.operation("x < n", n=size).guard_truth()
    assert [clause.text for clause in builder.finish().clauses] == ["x < 12"]


def test_implied_guards_are_removed():
    builder = Builder(two, ((1, 2), 1j))
    x, y = builder.arguments.values()
    for record in (Trace.guard_type, Trace.guard_length, Trace.guard_truth, Trace.guard_equal):
        record(x)
    x.item(0).guard_equal()
    y.guard_attribute("real")
    y.attr("real").guard_type()
    assert [len(guard.checks) for guard in builder.finish().node.guards] == [1, 1]
    assert sources(builder) == ["x", "y.real"]


def test_the_fingerprint_tells_guards_apart_in_any_order():
    def fingerprint(*values, order=1):
        builder = Builder(two, values)
        for trace in [*builder.arguments.values()][::order]:
            trace.guard()
        return builder.finish().fingerprint

    assert fingerprint({1}, int) == fingerprint({1}, int, order=-1)
    values = [({1}, int), ({2}, int), ({1}, str), (int, {1}), (object(), 1), (object(), 1)]
    assert len({fingerprint(*pair) for pair in values}) == len(values)


def test_the_fingerprint_and_description_are_the_same_in_every_process():
    script = """if True:
        import math
        from guardgen.jit import Builder
        def fn(x): return math.sin(len([y for y in x if y in {"p", "q"}]))
        builder = Builder(fn, ({"a", "b", "c"},))
        builder.guard_call()
        print(builder.finish().fingerprint, builder.finish())
    """
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert b"G['math'].sin: {is: sin}" in first
