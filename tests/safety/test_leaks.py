"""References and memory stay flat. Only a debug interpreter can count all references.

GUARDGEN_CALLS sets the number of calls over which memory is watched.
"""

import contextlib
import gc
import itertools
import os
import sys
import tracemalloc
import weakref

import hazards
import pytest
from hazards import Fuse
from worlds import PLAIN, Model, World

CALLS = int(os.environ.get("GUARDGEN_CALLS", "100_000"))
ROUNDS = 200


def counts():
    gc.collect()
    references = sys.gettotalrefcount() if hasattr(sys, "gettotalrefcount") else 0
    return references, tracemalloc.get_traced_memory()[0]


def growth(action, rounds):
    """Of references and of bytes, in the best of three runs: a cache fills up, a leak goes on."""
    tracemalloc.start()
    try:
        marks = [counts()]
        for _ in range(3):
            for _ in range(rounds):
                action()
            marks.append(counts())
    finally:
        tracemalloc.stop()
    return [
        min(b - a for a, b in itertools.pairwise(series)) for series in zip(*marks, strict=True)
    ]


def assert_flat(action, rounds=ROUNDS):
    references, size = growth(action, rounds)
    assert references < rounds / 4
    assert size < 8 * rounds


@pytest.mark.parametrize("is_dispatched", [False, True])
@pytest.mark.parametrize(("mode", "answer"), [(0, 0), (1, 1), (3, None)])
def test_hits_and_misses(mode, answer, is_dispatched):
    guards, x = hazards.bind(), hazards.model()
    guard = hazards.dispatcher(guards) if is_dispatched else guards.check

    def call():
        assert guard(x, mode, x, option=x) == guard(mode=mode, x=x) == answer

    assert_flat(call)


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_exception_in_each_hook(kind):
    guard, x = hazards.bind().check, hazards.model()
    Fuse.set()
    guard(x, 1)
    hooks = Fuse.reached

    def throw():
        raise kind

    def call_for_each_hook():
        for delay in range(hooks):
            Fuse.set(delay, throw)
            with contextlib.suppress(KeyboardInterrupt):
                guard(x, 1)
        Fuse.set()

    assert_flat(call_for_each_hook, rounds=40)


def test_calls_that_do_not_fit():
    guard, x = hazards.bind().check, hazards.model()

    def call():
        for args, kwargs in [((), {"option": x}), ((x, 0, x), {"option": x, "x": x})]:
            with contextlib.suppress(TypeError):
                pytest.fail(f"it gave {guard(*args, **kwargs)}")

    assert_flat(call)


def test_repeated_bind():
    x, kind = hazards.model(), hazards.Asking("Kind", (), {})

    def bind_and_warm():
        guards = hazards.bind(Kind=kind)
        for guard in (guards.check, hazards.dispatcher(guards)):
            assert [guard(x) for _ in range(3)] == [0] * 3

    assert_flat(bind_and_warm, rounds=100)


def test_memory_over_many_calls_and_changes():
    world = World(PLAIN)
    names = ["busy_instance", "busy_mapping", "sequence", "scalars", "function", "array"]
    models = [Model(world, PLAIN.parts) for _ in range(3)]
    turns = itertools.cycle(itertools.product(names, models))

    def five_hundred_calls():
        name, model = next(turns)
        guard, root = getattr(world.bound[0], name), model.root
        model.tick()
        model.change("sequence", "x[3] = tuple([3, [4]])")
        assert set(map(guard, [root] * 400)) == {0}
        assert set(map(world.bound[0].whole, [root] * 50)) == {0}
        assert set(map(guard, [None] * 50)) == {None}

    _, size = growth(five_hundred_calls, CALLS // 1500 + 1)
    assert size < 16_000


@pytest.mark.parametrize("through", ["extern", "target"])
def test_warm_guards_in_a_cycle_are_collected(through):
    class Owner:
        def __call__(self, *args, **kwargs):
            return True

    owner, x = Owner(), hazards.model()
    if through == "extern":
        owner.guard = hazards.bind(predicate=owner).check
    else:
        owner.guard = hazards.bind().dispatch("check", {"first": owner, "second": owner})
    assert {owner.guard(x) for _ in range(5)} == {0 if through == "extern" else True}
    watched = weakref.ref(owner)
    del owner
    gc.collect()
    assert watched() is None
