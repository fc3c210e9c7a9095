"""Each row of the table from PIJit's guards to ours, on MindSpore's values."""

from types import SimpleNamespace

import mindspore as ms
import numpy as np
import pytest
from kind_tables import Examples, rows

import guardgen
from guardgen.jit import Builder

RATE = 2
examples = Examples()


def full(*shape, value=1, **options):
    return ms.Tensor(np.full(shape, value, "f"), **options)


def use(value):
    return value


def recorded(value, record):
    with Builder(use, (value,)) as builder:
        record(builder.arguments["value"])
        return builder.finish()


def holds(record, first, *others):
    return [recorded(first, record).compile()(value) == 0 for value in others]


def specialized(function=use, **options):
    return guardgen.specialize(lambda fn, *args: fn, backend="python", **options)(function)


def compiles(*values, **options):
    function = specialized(**options)
    for value in values:
        function(value)
    return function.cache.compiles


@examples("Identity level")
def _():
    x = full(2)
    assert holds(lambda t: t.guard_identity(), x, x, full(2)) == [True, False]


@examples("Type level")
def _():
    assert holds(lambda t: t.guard_type(), full(2), full(3), ms.Parameter(1.0)) == [True, False]


@examples("Attribute level")
def _():
    values = ms.Parameter(1.0), ms.Parameter(2.0), full(2)
    assert holds(lambda t: t.guard_attribute("name"), *values) == [True, False]


@examples("Equality level")
def _():
    values = [1, [2]], [1, [3]], [2, [2]]
    assert holds(lambda t: t.guard_equal(), values[0], *values) == [True, False, False]
    assert holds(lambda t: t.guard_equal(depth=1), values[0], *values) == [True, True, False]


@examples("Repr level")
def _():
    assert holds(lambda t: t.guard_repr(), full(2), full(2), full(2, value=3)) == [True, False]


@examples("Deduction")
def _():
    values = [{"x": full(size), "dtype": ms.int8, "at": slice(1)} for size in (2, 2, 3)]
    assert holds(lambda t: t.guard(), *values) == [True, False]


@examples("specialize_scalar")
def _():
    assert (compiles(1, 2), compiles(1, 2, specialize_scalar=False)) == (2, 1)


@examples("specialize_container")
def _():
    assert (compiles([1], [2]), compiles([1], [2], specialize_container=False)) == (2, 1)


@examples("specialize_tensor")
def _():
    values = full(2), full(2, value=3)
    assert (compiles(*values), compiles(*values, specialize_tensor=True)) == (1, 2)


@examples("Mutable marker")
def _():
    assert compiles(ms.mutable(1), ms.mutable(2)) == compiles(1, 2, mutable="value") == 1


@examples("Constant marker")
def _():
    assert compiles(*(full(2, value=n, const_arg=True) for n in (1, 2))) == 2
    assert compiles(full(2), full(2, value=3), constant="value") == 2


@examples("Dynamic length marker")
def _():
    lists = [full(2)], [full(2), full(2)]
    assert compiles(*(ms.mutable(items, dynamic_len=True) for items in lists)) == 1
    assert compiles(*lists, dynamic_length="value") == 1


@examples("Traces")
def _():
    step = 1

    def body(items):
        return len(items) * RATE + step

    with Builder(body, ([full(2)],)) as builder:
        x = builder.arguments["items"].item(0)
        size = builder.call(sum, x.attr("shape"))
        parts = {"rate": builder.global_name("RATE"), "step": builder.cell("step")}
        builder.operation("size + step > rate", size=size, **parts).guard_truth()
        builder.global_name("len").guard_identity()
        x.type().guard_identity()
        guard = builder.finish().compile()
    assert [guard([x]) for x in (full(3), full(1), np.ones(3))] == [0, None, None]
    step = -9
    assert guard([full(3)]) is None


@examples("Identity of guards")
def _():
    once = recorded(full(2), lambda t: t.guard())
    twice = recorded(full(2), lambda t: (t.guard_type(), t.guard(), t.guard_type()))
    assert (once.fingerprint, len(once.clauses)) == (twice.fingerprint, len(twice.clauses))
    assert "mindspore" in str(once)


@examples("One lookup")
def _():
    reads = []
    holder = type("Holder", (), {"x": property(lambda self: reads.append(1) or full(3))})()
    entries = ", ".join(f"{{guards: {{h.x: {{mindspore: {{shape: [{n}]}}}}}}}}" for n in (1, 2, 3))
    spec = guardgen.loads(f"frames: {{f: {{signature: (h), entries: [{entries}]}}}}")
    assert (guardgen.compile(spec).f(holder), len(reads)) == (2, 1)


def profiled():
    function = specialized(lambda x, n: None)
    function(full(2), 1), function(full(2), 2)
    with function.cache.profile() as statistics:
        for _ in range(3):
            function(full(2), 2)
    return function, statistics


@examples("Reordering")
def _():
    function, statistics = profiled()
    assert function.cache.entries[0].clauses[0].source.text != "n"
    function.cache.reorder(statistics)
    sources = [clause.source.text for clause in function.cache.entries[0].clauses]
    assert sources.index("n") < sources.index("x.const_arg")


@examples("Statistics")
def _():
    _, statistics = profiled()
    assert [(key.source, t.failures) for key, t in statistics.guards.items() if t.failures] == [
        ("n", 3)
    ]


@examples("Backup, Rollback, Pop")
def _():
    def record(trace):
        for guard, end in [(trace.guard, "rollback"), (trace.guard_type, "commit")]:
            trace.builder.checkpoint()
            guard()
            getattr(trace.builder, end)()

    assert holds(record, full(2), full(3), 1) == [True, False]


@examples("AddTraceFromGuard")
def _():
    callee = recorded(full(2), lambda t: t.guard())
    values = [SimpleNamespace(x=full(size)) for size in (2, 2, 3)]
    assert holds(lambda t: t.builder.inline(callee, value=t.attr("x")), *values) == [True, False]


@examples("MatchShape, ApplyDynamicShape")
def _():
    shown = []

    def dynamic(fn, shapes, x):
        shown.append(shapes[x])
        return fn

    assert compiles(full(2, 8), full(3, 8), full(4, 8), full(5), full(), dynamic=dynamic) == 3
    assert shown == [("n0", 8), None]


@examples("relax_guard_count")
def _():
    rate = 1
    function = specialized(lambda x: x * rate, unsafe_relax_after=2)
    for _ in range(4):
        function(full(2))
    function.cache.wait()
    rate = 2
    function(full(2))
    assert function.cache.compiles == 1


@examples("Optimize")
def _():
    def record(trace):
        trace.builder.operation("1 + 1 == 2").guard_truth()
        trace.guard_type()
        trace.guard_equal()

    assert len(recorded(3, record).clauses) == 1


@examples("Eviction")
def _():
    sizes = (1, 1, 1, 2, 3, 1, 2)
    assert compiles(*map(full, sizes), limit=2) == 4


@examples("Failure log")
def _():
    function = specialized()
    function(full(2)), function(full(3))
    assert "value.shape[0]: expected 2, got 3" in str(function.cache.recompiles[-1])


@pytest.mark.parametrize("kind", rows("PIJit's `OptGuard`"))
def test_kind(kind):
    examples[kind]()


def test_a_changed_global_is_a_miss(monkeypatch):
    """PIJit goes on with the old value."""

    def compiler(fn, x):
        rate = RATE
        return lambda x: x * rate

    function = guardgen.specialize(compiler)(lambda x: x * RATE)
    assert function(full(1)).item() == 2
    monkeypatch.setitem(globals(), "RATE", 5)
    assert function(full(1)).item() == 5
