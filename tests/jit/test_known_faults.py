"""What other JIT compilers' guards get wrong, through `specialize`."""

import gc
import math
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from specialising import baking, compiles, ignore

RATE = 2


@pytest.mark.parametrize(
    "first, others",
    [
        (0.0, [-0.0, 0, False]),
        ((1, 2), [(1.0, 2), (True, 2), [1, 2]]),
        (complex(5, math.nan), [complex(7, math.nan)]),
        ({"a": 1, "b": 2}, [{"b": 2, "a": 1}]),
        (np.ones(3), [np.ones((2, 3))]),
    ],
    ids=["zero", "tuple", "complex", "key order", "broadcast"],
)
def test_a_lookalike_misses(primed, first, others):
    kernel = primed(lambda value: repr(value), first, compiler=baking)
    assert not compiles(kernel, first)
    assert [kernel(other) for other in others] == [repr(other) for other in others]


def test_a_fresh_nan_hits(primed):
    assert not compiles(primed(ignore, float("nan")), float("nan"))


def test_a_set_hits_by_its_length(primed):
    kernel = primed(ignore, {1, 2}, specialize_container=False)
    assert not compiles(kernel, {3, 4})
    assert compiles(kernel, {1, 2, 3})


def test_an_array_of_equal_rows_misses_when_contents_are_pinned(primed):
    kernel = primed(ignore, np.ones(3), specialize_tensor=True)
    assert not compiles(kernel, np.ones(3))
    assert compiles(kernel, np.ones((2, 3)))
    assert compiles(kernel, np.zeros(3))


def test_a_deleted_attribute_misses(primed):
    c = SimpleNamespace(a=SimpleNamespace(b=1))
    kernel = primed(lambda c: c.a.b, c, compiler=baking)
    del c.a
    with pytest.raises(AttributeError):
        kernel(c)


def test_conditions_have_pythons_meaning(primed):
    def branches(builder):
        builder.operation("n ** 2 > 20").guard_truth()
        builder.operation("n * 0.5 > 2").guard_truth()

    def decide(n):
        return n**2 > 20, n * 0.5 > 2

    kernel = primed(decide, 5, compiler=baking, mutable="n", also=branches)
    numbers = [5, 6, 2**70, 4, 0, -5, -(2**70)]
    assert [kernel(n) for n in numbers] == [decide(n) for n in numbers]
    assert kernel.cache.compiles == 3


def test_lookups_leak_nothing(primed):
    model = SimpleNamespace(layers=[SimpleNamespace(weight=np.ones(2), eps=0.1) for _ in range(3)])
    kernel = primed(ignore, model, hot=5)
    for _ in range(20):
        kernel(model)
    kernel.cache.wait()
    gc.collect()
    weight = model.layers[0].weight
    references = sys.getrefcount(weight)
    tracemalloc.start()
    sizes = []
    for _ in range(2):  # the first round fills the free lists, and 3.10's cache for hot code
        for _ in range(2000):
            kernel(model)
        sizes.append(tracemalloc.get_traced_memory()[0])
    grown = sizes[1] - sizes[0]
    tracemalloc.stop()
    assert grown < 1000
    assert sys.getrefcount(weight) == references


def test_a_changed_global_misses(primed, monkeypatch):
    kernel = primed(lambda x: x * RATE, 10, compiler=baking)
    monkeypatch.setitem(globals(), "RATE", 5)
    assert kernel(10) == 50


def test_one_array_passed_twice_misses(primed):
    a, b = np.ones(2), np.ones(2)
    kernel = primed(lambda x, y: x is y, a, b, compiler=baking)
    assert [kernel(a, a), kernel(b, a), kernel(b, b)] == [True, False, True]
    assert kernel.cache.compiles == 2
