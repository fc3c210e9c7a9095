"""What a launch depends on besides its arguments, changed after the guards are in use."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import triton
import triton.language as tl
from triton import knobs
from triton_harness import DIRECT, LAUNCHER, TRITON
from triton_kernels import X, fill, fresh

import guardgen


def around(change, route, differs=False):
    """A scenario that launches before, under and after `with change(kernel, log)`."""

    def scenario(launch):
        kernel, log = fresh(fill, launch_metadata=lambda grid, _, args: {"grid": grid}), []
        before = launch(lambda: kernel[(1,)](X, 2))
        with change(kernel, log):
            assert (launch(lambda: kernel[(1,)](X, 2), route) != before) == differs
        assert launch(lambda: kernel[(1,)](X, 2), None) == before
        return log

    return scenario


@pytest.mark.parametrize("name", ["launch_enter_hook", "launch_exit_hook"])
@pytest.mark.parametrize("how", ["added", "assigned"])
def test_a_launch_hook_that_comes_later(compare, name, how):
    def change(kernel, log):
        def hook(metadata):
            log.append((metadata.get()["name"], metadata.get()["grid"]))

        if how == "assigned":
            return mock.patch.object(knobs.runtime, name, hook)
        return mock.patch.object(getattr(knobs.runtime, name), "calls", [hook])

    assert compare(around(change, LAUNCHER)).fallbacks == 0


def test_a_hook_that_the_grid_function_adds(compare):
    kernel = fresh(fill)

    def scenario(launch):
        log, hooks = [], knobs.runtime.launch_enter_hook

        def once(metadata):
            log.append(metadata.get()["name"])
            hooks.remove(once)

        launch(lambda: kernel[lambda meta: hooks.add(once) or (1,)](X, 2), LAUNCHER)
        launch(lambda: kernel[(1,)](X, 2))
        return log

    compare(scenario)


def test_a_pre_run_hook(compare):
    def change(kernel, log):
        return mock.patch.object(kernel, "pre_run_hooks", [lambda *args, **kw: log.append(kw)])

    report = compare(around(change, TRITON), warns="a pre-run hook")
    assert (report.replaced, report.kept, report.fallbacks) == (1, 1, 4)


def test_debug(compare):
    compare(around(lambda *_: mock.patch.object(knobs.runtime, "debug", True), None, True))
    compare(around(lambda kernel, _: mock.patch.object(kernel, "debug", True), None, True))


def test_guards_are_made_again_for_the_new_state(compare):
    def scenario(launch):
        kernel = fresh(fill)
        before = launch(lambda: kernel[(1,)](X, 2))
        kernel.debug = True
        assert launch(lambda: kernel[(1,)](X, 2), DIRECT) != before

    compare(scenario)


def test_the_instrumentation_mode(compare):
    change = lambda *_: mock.patch.object(knobs.compilation, "instrumentation_mode", "other")  # noqa: E731
    compare(around(change, None, True))


def test_a_knob_that_is_read_from_the_environment(compare):
    is_read = hasattr(knobs.compilation, "fpsan_homomorphic_casts")  # since 3.9
    change = lambda *_: mock.patch.dict("os.environ", TRITON_FPSAN_HOMOMORPHIC_CASTS="1")  # noqa: E731
    compare(around(change, TRITON, is_read), "fpsan_homomorphic_casts" if is_read else None)


def test_a_custom_pipeline(compare):
    def change(kernel, log):
        hook = lambda *stages: log.append(len(stages)) or ("key", "hash")  # noqa: E731
        return mock.patch.object(knobs.runtime, "add_stages_inspection_hook", hook)

    def scenario(launch):
        kernel = fresh(fill)
        launch(lambda: kernel[(1,)](X, 2))
        with change(kernel, []):
            launch(lambda: kernel[(1,)](X, 2), TRITON)

    compare(scenario, warns="add_stages_inspection_hook")


SCALE = tl.constexpr(2)


@triton.jit
def scale(out):
    tl.store(out, SCALE)


def test_a_changed_global_raises(compare, monkeypatch):
    def scenario(launch):
        before = launch(lambda: scale[(1,)](X))
        changes = [(globals(), "SCALE", tl.constexpr(3)), (vars(SCALE), "value", 4)]
        for namespace, name, value in changes:
            with mock.patch.dict(namespace, {name: value}):
                _, (kind, text) = launch(lambda: scale[(1,)](X), TRITON)
                assert kind is RuntimeError and "SCALE has changed" in text
        with mock.patch.dict(globals(), SCALE=tl.constexpr(2)):
            assert launch(lambda: scale[(1,)](X)) == before

    compare(scenario)


@pytest.mark.parametrize("what", ["every device's", "one device's"])
def test_a_cache_that_the_user_clears(compare, what):
    def scenario(launch):
        kernel, compiles = fresh(fill), []
        launch(lambda: kernel[(1,)](X, 2))
        compiled = weakref.ref(next(iter(kernel.device_caches[0][0].values())))
        (kernel.device_caches if what == "every device's" else kernel.device_caches[0][0]).clear()
        gc.collect()
        assert compiled() is None
        hook = lambda **details: compiles.append(details["key"])  # noqa: E731
        with mock.patch.object(knobs.runtime, "jit_cache_hook", hook):
            launch(lambda: kernel[(1,)](X, 2))
        assert len(compiles) == 1

    compare(scenario)


def test_a_cached_kernel_that_the_user_replaces(compare):
    def scenario(launch):
        kernel = fresh(fill)
        before, other = launch(lambda: kernel[(1,)](X, 2)), fresh(fill).warmup(X, 2, 32, grid=(1,))
        cache = kernel.device_caches[0][0]
        ((key, _kept_alive),) = cache.items()
        cache[key] = other
        assert launch(lambda: kernel[(1,)](X, 2), None) != before

    compare(scenario)


def test_a_compiled_kernel_that_is_changed(compare):
    def scenario(launch):
        kernel, calls = fresh(fill), []
        before = launch(lambda: kernel[(1,)](X, 2))
        (compiled,) = kernel.device_caches[0][0].values()
        other = fresh(fill).warmup(X, 2, 32, grid=(1,))
        other._init_handles()
        changes = [
            (compiled, "function", other.function),
            (compiled, "packed_metadata", (1, 1, 64)),
            (compiled, "_run", lambda *args: calls.append(args[:4])),
            (compiled.run, "launch_pdl", True),
            (type(compiled.run), "__call__", lambda *args: calls.append(args[1:5])),
        ]
        for change in changes:
            with mock.patch.object(*change):
                assert launch(lambda: kernel[(1,)](X, 2), LAUNCHER) != before
            assert launch(lambda: kernel[(1,)](X, 2)) == before
        return calls

    compare(scenario)


def test_a_run_that_is_patched_later(compare):
    def spying(owner):
        def change(kernel, log):
            target = owner or kernel
            run = target.run
            spy = lambda *args, **kwargs: log.append(list(kwargs)) or run(*args, **kwargs)  # noqa: E731
            return mock.patch.object(target, "run", spy)

        return change

    compare(around(spying(None), DIRECT))
    compare(around(spying(triton.JITFunction), DIRECT))


def test_a_hook_that_stops_compiling(compare):
    def scenario(launch):
        with mock.patch.object(knobs.runtime, "jit_cache_hook", lambda **details: True):
            assert launch(lambda: fresh(fill)[(1,)](X, 2), TRITON) == ([], None)

    compare(scenario)


def test_compiling_in_the_background(compare):
    def scenario(launch):
        kernel = fresh(fill)
        with ThreadPoolExecutor(1) as pool, triton.AsyncCompileMode(pool):
            launch(lambda: kernel[(1,)](X, 2))

    compare(scenario)


def test_the_audit_catches_a_wrong_choice(recorder):
    kernel = fresh(fill)
    with guardgen.accelerate("triton", audit=True) as host:
        kernel[(1,)](X, 2)
        host.wait()
        keys = kernel.device_caches[0][1]
        keys.update(dict.fromkeys(keys, "another key"))
        with pytest.raises(guardgen.AuditError, match=r"guards of fill .* key is another key"):
            kernel[(1,)](X, 2)
    assert len(recorder.launches()) == 1
