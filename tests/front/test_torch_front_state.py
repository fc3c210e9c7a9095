"""Whatever makes one of the skipped wrappers do something sends the call through them."""

import functools
import traceback

import pytest
import torch
from fronting import Scale, by_front, by_torch, double, notes, warmed, watched
from torch._dynamo import OptimizedModule
from torch._dynamo.mutation_guard import GenerationTracker
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import guardgen
from guardgen.hosts.dynamo.front import inputs
from guardgen.hosts.dynamo.front.calls import Calls

X = torch.arange(3.0)

compile = functools.partial(torch.compile, backend="aot_eager")


def negated(graph, inputs):
    """A back end that is wrong, so that its results show that it ran."""
    return lambda *args: [-output for output in graph(*args)]


@pytest.fixture
def wrong(host):
    compiled = warmed(host, torch.compile(double, backend=negated), X)
    yield compiled
    compiled(X)  # if there is another entry now, this call learns how Dynamo orders them
    assert_close(by_front(compiled, X), X * -2)


@pytest.mark.parametrize(
    ("stance", "options", "factor"),
    [
        ("force_eager", {}, 2),
        ("default", {"force_backend": "eager"}, 2),
        ("default", {"skip_guard_eval_unsafe": True}, -2),
        ("eager_on_recompile", {}, -2),
    ],
)
def test_stances(wrong, stance, options, factor):
    with torch.compiler.set_stance(stance, **options):
        assert_close(by_torch(wrong, X), X * factor)


def test_fail_on_recompile_keeps_the_front(wrong):
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_close(by_front(wrong, X), X * -2)
        with pytest.raises(RuntimeError, match="Detected recompile"):
            wrong(X.double())


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.* is (deprecated|not supported)")
def test_tracers_are_refused_or_see_the_original(wrong):
    class Outer(torch.nn.Module):
        def forward(self, x):
            return wrong(x)

    with pytest.raises(RuntimeError, match="FX to symbolically trace"):
        torch.fx.symbolic_trace(lambda x: wrong(X) + x)
    if hasattr(torch.jit, "trace"):  # before 2.16
        with pytest.raises(RuntimeError, match=r"torch\.jit\.trace"):
            torch.jit.trace(lambda x: wrong(x), X)
    assert_close(torch.export.export(Outer(), (X,)).module()(X), X * 2)


def test_an_outer_compile_inlines_the_function_and_does_not_recompile(host):
    inner, model = torch.compile(double, backend=negated), torch.compile(Scale(), backend=negated)
    outer = compile(lambda x: inner(x) + model(x), fullgraph=True)
    assert_close(outer(X), X * 4)
    assert_close(by_front(warmed(host, inner, X), X), X * -2)
    assert_close(by_front(warmed(host, model, X), X), X * -2)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_close(outer(X), X * 4)
    assert_close(compile(lambda x: inner(x) - model(x), fullgraph=True)(X), X * 0)


def test_a_compiled_method_that_was_inlined_causes_no_recompile(host):
    class Inner(torch.nn.Module):
        @compile
        def forward(self, x):
            return self.twice(x) + self.thrice(x)

        @compile
        def twice(self, x):
            return x * 2

        @staticmethod
        @compile
        def thrice(x):
            return x * 3

    model, in_place = Inner(), Scale()
    in_place.compile(backend="eager")
    for outer in (compile(lambda x: model(x) + in_place(x) - x * 2), compile(model)):
        assert_close(outer(X), X * 5)
        host.wait()
        with torch.compiler.set_stance("fail_on_recompile"):
            assert_close(outer(X), X * 5)


def test_the_profiler_sees_the_same_events(host):
    def events():
        with torch.profiler.profile() as profile:
            compiled(X)
        return sorted(event.name for event in profile.events())

    compiled = warmed(host, compile(Scale()), X)
    ours = events()
    host.close()
    assert ours == events() and "Pregraph bytecode" in ours


def test_guard_collectives_are_asked(wrong):
    votes = []
    torch._C._dynamo.eval_frame.set_guard_complete_hook(lambda hit: votes.append(hit) or hit)
    try:
        wrong(X), wrong(X)
    finally:
        torch._C._dynamo.eval_frame.set_guard_complete_hook(None)
    assert votes.count(True) == 2


def test_autocast_grad_mode_and_inference_mode_each_get_their_graph(host):
    compiled, x = compile(torch.nn.Linear(3, 3)), torch.ones(2, 3)
    modes = [
        (torch.enable_grad, torch.float32, True),
        (torch.inference_mode, torch.float32, False),
        (functools.partial(torch.autocast, "cpu"), torch.bfloat16, True),
    ]
    for mode, *_ in modes * 2:
        with mode():
            warmed(host, compiled, x)
    for mode, dtype, requires_grad in modes:
        with mode():
            result = by_front(compiled, x)
        assert (result.dtype, result.requires_grad) == (dtype, requires_grad)


def test_transforms_and_dispatch_modes_take_torchs_path(host):
    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            seen.append(operator)
            return operator(*args, **kwargs or {})

    seen, compiled = [], warmed(host, torch.compile(double, backend="eager"), X)
    rows = torch.stack([X, X + 1])
    assert_close(by_torch(torch.vmap(compiled), rows), rows * 2)
    with Log():
        by_torch(compiled, X)
    assert torch.ops.aten.mul.Tensor in seen


def test_each_call_starts_a_generation_for_cuda_graphs(wrong):
    before = GenerationTracker.generation
    by_front(wrong, X)
    assert GenerationTracker.generation == before + 1


def test_an_error_has_the_users_frame_and_leaves_the_thread_as_it_was(host):
    def lookup(table, indices):
        return torch.vmap(lambda index: torch.gather(table, 0, index))(indices)

    compiled = warmed(host, torch.compile(lookup, backend="eager"), X, torch.tensor([[0], [1]]))
    keys = torch._C._dispatch_tls_local_include_set()
    with pytest.raises(RuntimeError, match="out of bounds") as raised:
        compiled(X, torch.tensor([[0], [9]]))
    frames = [(f.name, f.filename) for f in traceback.extract_tb(raised.tb)]
    assert ("lookup", __file__) in frames and "_fn" not in dict(frames)
    assert torch._C._dispatch_tls_local_include_set() == keys
    assert torch._C._functorch.get_dynamic_layer_stack_depth() == 0


def test_compiled_autograd_keeps_compile_wrapper(host):
    with torch._dynamo.config.patch(compiled_autograd=True):
        compiled = compile(double)
    assert_close(by_torch(warmed(host, compiled, X), X), X * 2)
    assert "compiled autograd enters a context" in notes(host)[0]


def test_a_wrapper_that_was_not_read_means_no_front(host, monkeypatch):
    host.close()
    monkeypatch.setattr(torch.nn.Module, "_call_impl", lambda self, x: self.forward(x))
    with guardgen.accelerate("torch") as second:
        assert_close(by_torch(warmed(second, compile(double), X), X), X * 2)
        assert notes(second)[0].endswith("has wrappers that are not known")


def test_a_wrapper_that_is_patched_later_is_called(host, monkeypatch):
    compiled = warmed(host, torch.compile(Scale(), backend=lambda graph, _: graph.forward), X)
    monkeypatch.setattr(torch.nn.Module, "_call_impl", lambda self, x: self.forward(x) + 1)
    assert_close(compiled(X), X * 2 + 2)


def patch_module_call(patch):
    stock = OptimizedModule.__call__
    patch.setattr(OptimizedModule, "__call__", lambda self, x: stock(self, x) + 1)


def test_a_patch_between_accelerate_and_a_compile_means_no_front(host, monkeypatch):
    patch_module_call(monkeypatch)
    assert_close(by_torch(warmed(host, compile(Scale()), X), X), X * 2 + 1)
    assert notes(host)[0].endswith("has been patched")


def test_a_patch_during_the_build_is_called_and_does_not_come_back(host, monkeypatch):
    def patch_and_start(self, *args):
        patch_module_call(patch)
        start(self, *args)

    start, stock = Calls.start, OptimizedModule.__call__
    monkeypatch.setattr(Calls, "start", patch_and_start)
    with monkeypatch.context() as patch:
        assert_close(by_front(warmed(host, compile(Scale()), X), X), X * 2 + 1)
    host.close()
    assert OptimizedModule.__call__ is stock


def test_a_patch_after_the_build_outlasts_the_host(host, monkeypatch):
    stock = OptimizedModule.__call__
    monkeypatch.setattr(OptimizedModule, "__call__", stock)  # to be put back last
    compiled = warmed(host, compile(Scale()), X)
    patch_module_call(monkeypatch)
    assert_close(by_front(compiled, X), X * 2 + 1)
    host.close()
    assert_close(by_torch(compiled, X), X * 2 + 1)


def test_an_audit_passes_a_right_front_and_catches_a_wrong_one(host, monkeypatch):
    def subtract(a, b):
        return a - b

    host.close()
    with guardgen.accelerate("torch", audit=True) as audited:
        right = warmed(audited, compile(Scale()), X)
        result, names = watched(right, X)
        assert_close(result, X * 2)
        assert "rehearse" in names

        read_of = inputs._read_of
        first = torch._dynamo.source.LocalSource("a")
        monkeypatch.setattr(inputs, "_read_of", lambda _, *rest: read_of(first, *rest))
        with pytest.raises(guardgen.AuditError, match="where torch gives it"):
            warmed(audited, compile(subtract), X, X + 1)
