"""Opening and closing, the report and the export, threads, processes and other tools."""

import copy
import gc
import os
import pickle
import subprocess
import sys
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import triton
from triton.runtime import Autotuner, Heuristics, JITFunction
from triton_harness import outcome_of
from triton_kernels import X, Y, anything, blocks, fill, fresh, tuned
from triton_kernels import copy as copying

import guardgen


@pytest.fixture
def host(recorder):
    with guardgen.accelerate("triton") as host:
        yield host


def served(host, call, launches=1):
    """Make the call until generated guards serve it."""
    for _ in range(3):
        before = host.report()
        call()
        host.wait()
    after = host.report()
    assert (after.calls, after.fallbacks) == (before.calls + launches, before.fallbacks), after


def run_script(text, folder, *command, **environment):
    prelude = """
        import triton_recorder, triton, guardgen
        from triton_kernels import *
        recorder = triton_recorder.Recorder.installed()
    """
    script = folder / "script.py"
    script.write_text(textwrap.dedent(prelude) + textwrap.dedent(text))
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    done = subprocess.run(
        [*command, sys.executable, script],
        env=os.environ | {"PYTHONPATH": paths} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_closing_leaves_no_trace(recorder):
    classes = (JITFunction, Autotuner, Heuristics)
    kernel = fresh(fill)
    stock = outcome_of(recorder, lambda: kernel[(1,)](X, 2))
    before = [dict(vars(it)) for it in classes], set(vars(kernel))
    with guardgen.accelerate("triton") as host:
        served(host, lambda: kernel[(1,)](X, 2))
        launcher, run = kernel[(1,)], kernel.run
    calls = host.report().calls
    assert ([dict(vars(it)) for it in classes], set(vars(kernel))) == before
    recorder.launches()
    assert outcome_of(recorder, lambda: launcher(X, 2)) == stock
    assert outcome_of(recorder, lambda: run(X, 2, grid=(1,), warmup=False)) == stock
    assert host.report().calls == calls


def test_the_report_and_the_export(host, tmp_path):
    kernel = fresh(fill)
    served(host, lambda: kernel[(1,)](X, 2, num_warps=2))
    report = host.report()
    assert (report.replaced, report.kept, report.building, report.fallbacks) == (1, 0, 0, 0)
    assert "triton_kernels.py" in str(report) and "replaced fill" in str(report)
    (path,) = host.export(tmp_path)
    guard = guardgen.compile(guardgen.load(path)).fill
    assert guard(Y, 3, 16, 2, 0) == 0
    assert guard(Y[1:], 3, 16, 2, 0) is guard(Y, 32, 16, 2, 0) is guard(Y, 3, 16, 4, 0) is None


def test_like_variants_and_kernels_need_no_compiler(host):
    served(host, lambda kernel=fresh(fill): kernel[(1,)](X, 2))  # noqa: B008
    cache = Path(os.environ["GUARDGEN_CACHE_DIR"])
    built, kernel = set(cache.rglob("*.so")), fresh(fill)
    for args in [(X, 1), (X, 16), (X, 2, 32), (X.half(), 2)]:
        served(host, lambda: kernel[(1,)](*args))  # noqa: B023
    served(host, lambda: copying[(1,)](X, Y[1:], n=17, BLOCK=16, num_warps=1, debug=False))
    served(host, lambda: anything[(1,)](X, 0.5))
    assert set(cache.rglob("*.so")) == built


def test_a_kernel_is_collected_with_its_guards(host):
    kernel = fresh(fill)
    served(host, lambda: kernel[(1,)](X, 2))  # noqa: F821
    fresh(fill)  # which takes its place in Triton's registry
    reference = weakref.ref(kernel)
    del kernel
    gc.collect()
    assert reference() is None


def test_a_copy_of_a_kernel_starts_afresh(host):
    kernel = fresh(fill)
    served(host, lambda: kernel[(1,)](X, 2))
    site = vars(kernel)["_guardgen"]
    assert pickle.loads(pickle.dumps(site)) is copy.deepcopy(site) is None
    twin = copy.copy(kernel)
    twin.debug = True
    assert twin[(1,)](X, 2) is not kernel[(1,)](X, 2)


def test_threads_launch_while_variants_are_learnt(recorder):
    kernel = triton.heuristics({"BLOCK": lambda args: 16})(fresh(fill))
    calls = [lambda n=n: kernel[(n,)](X, n) for n in (1, 2, 16, 17)]
    stock = sorted(line for call in calls for line in outcome_of(recorder, call)[0] * 300)
    interval = sys.getswitchinterval()
    with guardgen.accelerate("triton") as host, ThreadPoolExecutor(4) as pool:
        sys.setswitchinterval(1e-5)
        try:
            for _ in range(2):
                list(pool.map(lambda call: call(), calls * 150))
                host.wait()
        finally:
            sys.setswitchinterval(interval)
        assert sorted(recorder.launches()) == stock
        assert host.report().calls > 600 and not host.report().kept


def test_a_new_thread_gets_a_context_from_triton(host, recorder):
    kernel = fresh(fill)
    served(host, lambda: kernel[(1,)](X, 2))
    line = recorder.launches()[-1]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kernel[(1,)], X, 2).result()
    assert recorder.launches() == [line]


def test_the_child_of_a_fork_goes_on(tmp_path):
    """The first fork comes while the launcher is on its way."""
    script = """
        import os
        host = guardgen.accelerate("triton")
        fill[(1,)](X, 2)
        stock = recorder.launches()
        for _ in range(2):
            if not (child := os.fork()):
                host.wait()
                calls = host.report().calls
                fill[(1,)](X, 2)
                os._exit((recorder.launches(), host.report().calls) != (stock, calls + 1))
            assert os.waitpid(child, 0)[1] == 0
            host.wait()
    """
    run_script(script, tmp_path)


def test_the_interpreter_still_computes(tmp_path):
    script = """
        out, source = torch.zeros(100), torch.arange(100.0)
        with guardgen.accelerate("triton"):
            triton.heuristics({"n": lambda args: 100})(tuned(copy))[blocks](out, source)
        assert out.equal(source)
    """
    run_script(script, tmp_path, TRITON_INTERPRET="1")


def test_guardgen_run(tmp_path):
    script = """
        from guardgen.dispatch import background
        for _ in range(3):
            fill[(1,)](X, 2)
            background.wait()
        assert len(set(recorder.launches())) == 1
    """
    done = run_script(script, tmp_path, sys.executable, "-m", "guardgen", "run", "--report")
    assert "replaced fill: 2 calls, 0 fallbacks" in done.stdout + done.stderr


def test_without_a_compiler_triton_goes_on(tmp_path):
    script = """
        import os
        fill[(1,)](X, 2)
        os.environ["CC"] = "no-such-compiler"
        host = guardgen.accelerate("triton")
        for _ in range(200):
            fill[(1,)](X, 2)
            host.wait()
        assert len(set(recorder.launches())) == 1
        assert (host.report().kept, host.report().replaced) == (1, 0), host.report()
        assert not hasattr(triton.JITFunction.run, "__wrapped__")
    """
    done = run_script(script, tmp_path, GUARDGEN_CACHE_DIR=str(tmp_path / "cache"))
    assert done.stderr.count("NotAcceleratedWarning") == 1 and "set CC" in done.stderr


@pytest.mark.parametrize("version", ["3.5.1", "3.10.0", "4.0.0"])
def test_other_releases_are_declined(recorder, monkeypatch, version):
    monkeypatch.setattr(triton, "__version__", version)
    run = JITFunction.run
    with pytest.warns(guardgen.NotAcceleratedWarning, match=f"{version} is not supported"):
        host = guardgen.accelerate("triton")
    with host:
        assert JITFunction.run is run and host.report().kept == 1


def test_a_run_that_was_patched_first_is_declined(recorder, monkeypatch):
    run = JITFunction.run
    monkeypatch.setattr(JITFunction, "run", lambda *args, **kwargs: run(*args, **kwargs))
    with pytest.warns(guardgen.NotAcceleratedWarning, match=r"JITFunction\.run has been changed"):
        guardgen.accelerate("triton").close()


def test_a_run_that_is_patched_before_the_launcher_comes(tmp_path):
    script = """
        host, spied = guardgen.accelerate("triton"), []
        run = triton.JITFunction.run
        triton.JITFunction.run = lambda *args, **kwargs: spied.append(run(*args, **kwargs))
        for _ in range(3):
            fill[(1,)](X, 2)
            host.wait()
        assert (len(spied), host.report().calls, host.report().fallbacks) == (3, 2, 0)
    """
    run_script(script, tmp_path)


def test_torchs_own_way_to_the_device_is_short_cut(recorder, monkeypatch):
    asked = []
    monkeypatch.setattr(torch._C, "_cuda_getDevice", lambda: asked.append(1) or 0, raising=False)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: asked.append("in Python"))
    monkeypatch.setattr(recorder.driver, "get_current_device", torch.cuda.current_device)
    kernel = fresh(fill)
    with guardgen.accelerate("triton") as host:
        served(host, lambda: kernel[(1,)](X, 2))
        asked.clear()
        kernel[(1,)](X, 2)
    assert asked == [1]


@pytest.mark.filterwarnings("ignore:::torch")
@pytest.mark.parametrize("kind", ["jit", "autotune", "heuristics", "kept launcher"])
def test_dynamo_still_traces_a_launch(recorder, monkeypatch, kind):
    from torch._dynamo.testing import EagerAndRecordGraphs

    monkeypatch.setattr(torch.utils._triton, "has_triton", lambda *args, **kwargs: True)
    kernel, keywords = fresh(copying), {"BLOCK": 32}
    if kind == "autotune":
        kernel, keywords = tuned(kernel), {}
    elif kind == "heuristics":
        kernel, keywords = triton.heuristics({"BLOCK": lambda args: 32})(kernel), {}

    def compiled_launches():
        launcher, backend = kernel[(4,)], EagerAndRecordGraphs()

        def function(out, source):
            (launcher if kind == "kept launcher" else kernel[(4,)])(out, source, 100, **keywords)

        torch._dynamo.reset()
        compiled = torch.compile(function, backend=backend, fullgraph=True)
        compiled(X, Y)
        recorder.launches()
        compiled(X, Y)
        assert "triton_kernel_wrapper_mutation" in backend.graphs[0].code
        return recorder.launches()

    stock = compiled_launches()
    with guardgen.accelerate("triton", audit=True) as host:
        served(host, lambda: kernel[blocks](X, Y, 100, **keywords))
        assert compiled_launches() == stock != []


@pytest.mark.filterwarnings("ignore:::torch")
def test_dynamo_does_not_trace_a_launch_in_a_function_that_it_gave_up_on(host):
    kernel, traced = tuned(fresh(copying)), []
    served(host, lambda kernel=fresh(fill): kernel[(1,)](X, 2))  # noqa: B008

    def grid(meta):
        traced.append(torch.compiler.is_dynamo_compiling())
        return (meta["out"].numel(),)

    @torch.compile(backend="eager")
    def function(out, source):
        for _ in range(2):
            torch._dynamo.graph_break()
            kernel[grid](out, source, 100)

    served(host, lambda: function(X, Y), launches=2)
    assert set(traced) == {False}
