"""Calls from many threads, from inside a call, and while the arguments change."""

import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tables import guards_fixture

NS = types.SimpleNamespace


class Meddler:
    """Runs its action when it is read or compared."""

    def __init__(self, action=None):
        self.action, self.other = action, 1

    @property
    def value(self):
        self.action()
        return 1

    def __eq__(self, other):
        self.action()
        return True

    def __hash__(self):
        return 0


guards = guards_fixture(
    """
    externs: [operand]
    frames:
      f:
        signature: (x)
        guards:
          x.items: {len: n}
        entries:
          - where: [x.value == n]
          - where: [x.value == n + 1]
          - guards: {x.items: {each: {equals: a}}}
      walk:
        signature: (x)
        guards:
          x: {each: {.value: {equals: 1}, .other: {equals: 1}}}
      borrow:
        signature: (x, change)
        entries:
          - guards:
              x: {len: 2}
              x[0]: {len: 1}
              change(): {}
              x[0][0]: {equals: 1.5}
              x[1]: {len: 1}
          - guards: {"x[0]": {len: 5}}
      compare:
        signature: (x)
        guards:
          x: {equals: !py operand}
      reshape:
        signature: (x, change)
        guards:
          x: {numpy: {shape: [_, _, "change()", 2], strides: [_, _, _, 1]}}
    """,
    operand=[{0: Meddler(), 1: [1.5]}, [1.5]],
)
CASES = [(NS(items=[], value=0), 0), (NS(items=[0], value=2), 1), (NS(items=["a"] * 3), 2)]
CASES += [(NS(items=[0, 0], value=9), None), (NS(), None)]


def test_many_threads(guards, eager_switching):
    def answers(case):
        return {guards.f(case[0]) for _ in range(200)}

    with ThreadPoolExecutor(len(CASES)) as pool:
        assert list(pool.map(answers, CASES)) == [{entry} for _, entry in CASES]


def test_threads_that_are_all_inside_the_call(guards):
    barrier = threading.Barrier(3, timeout=60)
    arguments = [Meddler(barrier.wait) for _ in range(3)]
    for length, x in enumerate(arguments):
        x.items = ["a"] * length
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(guards.f, arguments)) == [1, 0, 2]


def test_call_from_inside_a_property(guards):
    inner = []
    x = Meddler(lambda: inner.extend(guards.f(argument) for argument, _ in CASES))
    x.items = []
    assert guards.f(x) == 1
    assert inner == [entry for _, entry in CASES]


@pytest.mark.parametrize("kind", [list, set, dict])
@pytest.mark.parametrize("grow", [False, True])
def test_container_that_changes_under_each(guards, kind, grow):
    def change():
        x.clear()
        if grow:
            more = [Meddler(int) for _ in range(50)]
            x.extend(more) if kind is list else x.update(enumerate(more))

    x = kind()
    items = [Meddler(int) for _ in range(3)]
    x.extend(items) if kind is list else x.update(enumerate(items) if kind is dict else items)
    for item in items:
        item.action = change
    del items, item
    assert guards.walk(x) in (0, None)


def test_item_that_is_dropped_after_it_was_read(guards):
    x = [[float("1.5")], [0]]

    def change():
        x.clear()
        return [[0.0] * 5 for _ in range(100)]  # these reuse the memory of what was dropped

    assert guards.borrow(x, change) in (0, None)


@pytest.mark.parametrize("cleared", [lambda x: x, lambda x: x[0]], ids=["list", "dict"])
def test_container_that_is_emptied_by_eq(guards, cleared):
    x = [{0: Meddler(lambda: cleared(x).clear()), 1: [1.5]}, [1.5]]
    assert guards.compare(x) in (0, None)


def test_array_that_loses_dimensions_during_its_check(guards):
    x = np.zeros((2, 2, 2, 2))
    assert guards.reshape(x, lambda: x.resize(16, refcheck=False) or 2) in (0, None)


def test_mutation_from_another_thread(guards, eager_switching):
    x, done = [], threading.Event()

    def churn():
        while not done.is_set():
            x[:] = [NS(value=1, other=1) for _ in range(5)]
            x.clear()

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            answers = {guards.walk(x) for _ in range(500)}
        finally:
            done.set()
        churning.result()
    assert answers <= {0, None}
