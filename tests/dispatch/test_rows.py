"""A dispatcher finds an entry that holds whenever there is one, however many come and go."""

import gc
import os
import random
import sys
import threading
import types
import weakref

import numpy as np
import pytest

import guardgen
from guardgen.dispatch import Dispatcher, background
from guardgen.guards import Builder
from guardgen.guards.externs import Externs

SEEDS = range(int(os.environ.get("GUARDGEN_EXAMPLES", "12")) // 4 + 1)
CLASSES = [type(f"Class{number}", (), {}) for number in range(3)]
TOKENS = [kind() for kind in CLASSES * 2]
DOMAINS = [
    range(-2, 7),
    ["a", "b", "é", ""],
    [0.5, 1.5, -0.5],
    [True, False],
    [np.zeros(shape, dtype) for shape in (2, 3, 4) for dtype in ("int8", "float32")],
    TOKENS,
    [frozenset({1}), frozenset({2})],  # which is no key
]


def function(n, word, rate, flag, array, token, members): ...


class Table:
    """A dispatcher whose targets are the places of the values that their entries are for."""

    def __init__(self, **options):
        self.pool = Externs()
        self.dispatcher = Dispatcher(None, self.point_at, calls=False, **options)

    def point_at(self, front):
        self.front = front

    def add(self, places):
        with Builder(function, values_at(places), pool=self.pool) as builder:
            n, word, rate, flag, array, token, members = builder.arguments.values()
            for trace in (n, word, rate, flag, members, array.attr("shape")):
                trace.guard_equal()
            array.attr("dtype").guard_identity()
            token.guard_type(), token.guard_identity()
            return self.dispatcher.add(builder.finish(), places)


def values_at(places):
    return tuple(domain[place] for domain, place in zip(DOMAINS, places, strict=True))


def some_places(rng, like=None):
    """Mostly near earlier ones, so that rows have many keys in common."""
    fresh = [rng.randrange(len(domain)) for domain in DOMAINS]
    return tuple(new if not like or rng.random() < 0.3 else like[i] for i, new in enumerate(fresh))


@pytest.mark.parametrize("backend", ["c", "python"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_entries_and_calls(seed, backend):
    rng, table, entries = random.Random(seed), Table(backend=backend), {}
    places = some_places(rng)
    for step in range(700 if backend == "c" else 60):
        places = some_places(rng, rng.choice([places, *entries]))
        if places not in entries and rng.random() < 0.6:
            entries[places] = table.add(places)
        elif entries and rng.random() < 0.1:
            table.dispatcher.remove(entries.pop(rng.choice(list(entries))))
        if step == 20:
            assert background.wait()
        for asked in (places, some_places(rng, places), *rng.sample([*entries], len(entries) > 0)):
            assert table.front(*values_at(asked)) == (asked if asked in entries else None)
    assert table.dispatcher.backend == backend
    assert all(entry.is_native == (backend == "c") for entry in entries.values())


def specialised(fn, **settings):
    def compiler(fn, *args):
        result = fn(*args)
        return lambda *_: result

    return guardgen.specialize(compiler, **settings)(fn)


def test_a_like_entry_is_native_at_once_and_needs_no_compiler(monkeypatch):
    fast = specialised(lambda n, mode: (n, mode), limit=1000)
    fast(0, "a"), fast.cache.warm()
    monkeypatch.setenv("CC", "no-such-cc")
    calls = [(n, mode) for n in range(200) for mode in "abc"]
    assert [fast(*call) for call in calls] == calls
    frames = []
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code))
    try:
        for call in calls:
            fast(*call)
    finally:
        sys.setprofile(None)
    assert (len(frames), len(set(frames)), fast.cache.compiles) == (600, 1, 600)  # only targets


def test_rows_that_differ_deep_in_a_model():
    def model(rate):
        return [types.SimpleNamespace(a=1, b=2, c=3, rate=r) for r in [0.5] * 30 + [rate]]

    fast = specialised(
        lambda layers: sum(x.rate * x.a * x.b * x.c for x in layers), specialize_object=False
    )
    models = [model(1.0 + number) for number in range(6)]
    fast(models[0]), fast.cache.warm()
    for number in random.Random(0).choices(range(6), k=400):
        assert fast(models[number]) == 96 + 6 * number
    assert fast.cache.compiles == 6


def test_threads_add_and_remove_while_others_call(eager_switching):
    table, rng = Table(), random.Random(0)
    steady = {some_places(rng) for _ in range(20)}
    for places in steady:
        table.add(places)
    assert background.wait()
    done, wrong = threading.Event(), []

    def call():
        while not done.is_set():
            wrong.extend(p for p in steady if table.front(*values_at(p)) != p)

    def churn(seed):
        rng = random.Random(seed)
        for _ in range(40):
            table.dispatcher.remove(table.add(some_places(rng)))

    callers = [threading.Thread(target=call) for _ in range(2)]
    adders = [threading.Thread(target=churn, args=[seed]) for seed in (1, 2)]
    for thread in callers + adders:
        thread.start()
    for thread in adders:
        thread.join()
    done.set()
    for thread in callers:
        thread.join()
    assert not wrong


def test_a_target_may_remove_its_own_row():
    def compiler(fn, n):
        return lambda n: fast.cache.clear() or gc.collect() * 0 or n if armed else n

    fast, armed = guardgen.specialize(compiler)(lambda n: n), False
    fast(1), fast.cache.warm()
    armed = True
    assert (fast(1), len(fast.cache)) == (1, 0)


def test_rows_keep_nothing_and_are_let_go():
    table, rng = Table(), random.Random(0)
    table.add(first := some_places(rng))
    assert background.wait()

    def churn():
        for number in range(50):
            entry = table.add(places := some_places(rng))
            assert table.front(*values_at(places)) == places
            table.dispatcher.remove(entry)
            assert table.front(*values_at(first)) == first
            assert table.front(number + 1000, *values_at(first)[1:]) is None
        gc.collect()
        return [sys.getrefcount(v) for v in (*TOKENS, *DOMAINS[4])], weakref.ref(entry)

    counts, last = churn()
    assert (churn()[0], last()) == (counts, None)


def test_guarded_objects_die_while_rows_change():
    class Token:
        pass

    def prepared(token, number):
        with Builder(lambda token, members: None, (token, frozenset({number}))) as builder:
            builder.arguments["token"].guard_identity()
            builder.arguments["members"].guard_equal()
            return dispatcher.prepare(builder.finish(), number)

    dispatcher, kept = Dispatcher(None, lambda front: None, calls=False), Token()
    dispatcher.replace([], [prepared(kept, number) for number in range(20)])
    assert background.wait()
    threshold = gc.get_threshold()
    try:
        for allocations in range(1, 120):
            doomed = Token()
            doomed.cycle = doomed
            gc.disable()
            dispatcher.replace([], [prepared(doomed, -1)])
            late = prepared(doomed, -2)
            del doomed
            gc.set_threshold(gc.get_count()[0] + allocations)
            gc.enable()
            dispatcher.replace([], [late])
            gc.collect(1)
    finally:
        gc.enable(), gc.set_threshold(*threshold)
    late = weakref.ref(late)
    gc.collect()
    assert (len(dispatcher.entries), late()) == (20, None)


@pytest.mark.parametrize("backend", ["c", "python"])
def test_a_call_that_began_before_a_build_ended_finds_its_entry(backend):
    table, places = Table(backend=backend, hot=10), some_places(random.Random(0))
    table.add(places)
    earlier = table.front
    table.dispatcher.warm()
    assert background.wait() and table.front is not earlier
    assert earlier(*values_at(places)) == places
