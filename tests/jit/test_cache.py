"""The life of entries: tiers, methods, threads, eviction, death and what is reported."""

import copy
import gc
import inspect
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from specialising import baking, compiles, ignore, specialised, unchanged

import guardgen

RATE = 2


class Thing:
    pass


@guardgen.specialize(unchanged)
def documented(x, n=2):
    """Its own docstring."""
    return x * n


def python_frames(call, *args):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call(*args)
    finally:
        sys.setprofile(None)
    return names


def test_it_looks_like_the_function():
    assert (documented.__name__, documented.__doc__) == ("documented", "Its own docstring.")
    assert str(inspect.signature(documented)) == "(x, n=2)"
    assert pickle.loads(pickle.dumps(documented)) is copy.deepcopy(documented) is documented
    assert documented(3) == documented(x=3, n=2) == 6
    with pytest.raises(TypeError, match="argument"):
        documented()


def test_a_hot_entry_moves_to_c_and_leaves_python_out():
    def scale(x, n):
        return n * RATE

    kernel, x = specialised(scale, backend="c", hot=3), np.ones(2)
    assert [kernel(x, 1) for _ in range(3)] == [2, 2, 2]
    assert kernel.cache.wait() and kernel.cache.backend == "python"
    kernel(x, 1)
    assert kernel.cache.wait() and kernel.cache.backend == "c"
    assert python_frames(kernel, x, 1) == ["scale"]
    assert [compiles(kernel, x, n) for n in (2, 2, 1)] == [True, False, False]


def test_methods():
    class Model:
        def __init__(self, factor):
            self.factor = factor

        @guardgen.specialize(unchanged)
        def run(self, n):
            return self.factor * n

        @classmethod
        @guardgen.specialize(baking)
        def name(cls):
            return cls.__name__

        @staticmethod
        @guardgen.specialize(baking)
        def double(n):
            return 2 * n

    class Child(Model):
        pass

    two, three = Model(2), Model(3)
    assert [two.run(5), three.run(5), Model.run(two, 5), two.run(n=5)] == [10, 15, 10, 10]
    assert [Model.name(), Child(1).name(), two.double(4)] == ["Model", "Child", 8]
    assert two.run.cache.compiles == 2 and Model.run.cache.warm()
    assert python_frames(lambda: two.run(5)) == ["<lambda>", "run"]
    Model.late = specialised(lambda self: self.factor)
    assert three.late() == 3


def test_without_a_c_compiler_it_stays_in_python(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", str(tmp_path / "missing"))
    monkeypatch.setenv("GUARDGEN_CACHE_DIR", str(tmp_path))
    kernel = specialised(lambda n: -n, baking, backend="c")
    assert kernel(1) == -1 and kernel.cache.warm()
    assert (kernel.cache.backend, kernel(1), kernel.cache.compiles) == ("python", -1, 1)


@pytest.mark.parametrize("backend", ["python", "c"])
def test_a_rebuild_guards_values_as_they_were(backend):
    kernel, items = specialised(lambda items: sorted(items), baking, backend=backend), {1}
    kernel(items)
    items.add(2)
    kernel.cache.warm()
    assert (kernel(items), kernel({1}), kernel.cache.compiles) == ([1, 2], [1], 2)


def test_threads_compile_once_for_each_miss():
    barrier, compiled = threading.Barrier(6), []

    def compiler(fn, n):
        compiled.append(n)
        return baking(fn, n)

    def work(_):
        barrier.wait()
        return [kernel(n % 10) for n in range(300)]

    kernel = specialised(lambda n: n * n, compiler, hot=20)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(work, range(6)))
    assert results == [[(n % 10) ** 2 for n in range(300)]] * 6
    assert sorted(compiled) == list(range(10))


def test_a_dispatcher_outlives_its_replacement_during_a_call():
    is_armed = []

    def clear_when_armed():
        if is_armed:
            kernel.cache.clear()
            gc.collect()
            is_armed[:] = [(n,) * 3 for n in range(999)]  # takes over any memory that was freed
        return True

    def also(builder):
        builder.call(clear_when_armed).guard_truth()
        builder.global_name("RATE").apply(str).guard()

    kernel = specialised(lambda n: n, baking, backend="c", also=also)
    assert kernel(1) == 1 and kernel.cache.warm()
    is_armed.append(True)
    assert kernel(1) == 1


def test_a_failing_compiler_leaves_no_entry():
    outcomes = iter([ZeroDivisionError(), None, abs])

    def compiler(fn, n):
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    kernel = specialised(ignore, compiler)
    with pytest.raises(ZeroDivisionError):
        kernel(-1)
    with pytest.raises(TypeError, match="the compiler returned None"):
        kernel(-1)
    assert (len(kernel.cache), kernel(-1), len(kernel.cache)) == (0, 1, 1)


def test_code_is_not_kept_if_a_guarded_value_changed_while_compiling():
    state = SimpleNamespace(n=1)

    def meddling(fn):
        state.n += 1
        return baking(fn)

    kernel = specialised(lambda: state.n, meddling)
    assert (kernel(), len(kernel.cache)) == (2, 0)
    kernel()
    assert "stopped holding in the compiler" in str(kernel.cache.recompiles[-1])


def test_the_least_used_entry_is_evicted():
    kernel = specialised(ignore, limit=3)
    for n in (1, 1, 1, 2, 3, 3, 4):
        kernel(n)
    assert len(kernel.cache) == 3
    assert [compiles(kernel, n) for n in (1, 3, 4, 2)] == [False, False, False, True]


def test_a_hot_entry_stays_while_it_is_used_and_goes_when_it_is_not():
    kernel = specialised(ignore, limit=2, hot=4)
    kernel("hot")
    kernel.cache.warm()
    for n in range(12):
        kernel(n)
        assert not compiles(kernel, "hot")
    for n in range(12, 24):
        assert compiles(kernel, n) and not compiles(kernel, n)
    assert compiles(kernel, "hot")


def test_nothing_is_kept_alive_and_an_entry_dies_with_its_object(primed):
    class Code:
        def __call__(self, thing, x):
            pass

    made = []

    def compiler(fn, thing, x):
        made.append(weakref.ref(code := Code()))
        return code

    thing, x = Thing(), np.ones(2)
    kernel = primed(lambda thing, x: None, thing, x, compiler=compiler)
    kernel(thing, x[:1])
    references = [weakref.ref(thing), weakref.ref(x)]
    gc.disable()
    try:
        del thing, x
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
    assert len(kernel.cache) == 0
    gc.collect()
    assert [reference() for reference in made] == [None, None]
    kernel(Thing(), np.ones(2))
    assert "was dropped when `thing` died" in str(kernel.cache.recompiles[-1])


def test_it_says_why_it_recompiled(monkeypatch):
    kernel = specialised(lambda x, n: RATE)
    for x, n in [(np.ones(2), 1), (np.ones(2, "f4"), 5), (np.ones(2), 2)]:
        kernel(x, n)
    monkeypatch.setitem(globals(), "RATE", 3)
    kernel(np.ones(2), 2)
    assert list(map(str, kernel.cache.recompiles)) == [
        "#1: the first call",
        "#2: entry_0 missed: x: expected dtype float64, got float32",
        "#3: entry_0 missed: n: expected 1, got 2 of type int",
        "#4: entry_2 missed: G['RATE']: expected 2, got 3 of type int",
    ]


def test_relaxing_gives_up_only_the_guards_that_never_mattered():
    steady, varying = 1, 1
    kernel = specialised(lambda n: (n, steady, varying), baking, unsafe_relax_after=3)
    kernel(0)
    varying = 2
    assert [kernel(0) for _ in range(4)] == [(0, 1, 2)] * 4
    steady = 5
    assert (kernel(0), kernel(1)) == ((0, 1, 2), (1, 5, 2))
    varying = 3
    assert kernel(0) == (0, 5, 3)


@pytest.mark.parametrize(
    "options, error",
    [({"limit": 0}, ValueError), ({"backend": "rust"}, ValueError), ({"typo": 1}, TypeError)],
)
def test_bad_settings_are_refused(options, error):
    with pytest.raises(error, match=next(iter(options))):
        guardgen.specialize(unchanged, **options)
