"""`specialize` in front of torch's own tracers, on everyday models."""

import collections
import copy
import dataclasses
import warnings

import pytest
import torch
import torch.nn.functional as F
from prove_specialize import prove_kernel, prove_model
from specialising import baking, compiles, specialised, unchanged
from torch.fx.experimental.proxy_tensor import make_fx

X = torch.ones(4)


def traced(fn, *args):
    """Bakes in everything but the last argument."""
    graph = make_fx(lambda x: fn(*args[:-1], x))(args[-1])
    return lambda *args: graph(args[-1])


def run(model, x):
    return model(x)


@pytest.mark.parametrize(
    "holder",
    [
        dataclasses.make_dataclass("Shift", ["mean"]),
        collections.namedtuple("Shift", "mean"),
        lambda mean: {"mean": mean},
    ],
)
def test_a_tensor_that_the_graph_holds_is_guarded_by_identity(holder):
    kernel = specialised(lambda s, x: x - (s["mean"] if type(s) is dict else s.mean), traced)
    shifts = [holder(torch.tensor(mean)) for mean in (1.0, 5.0)]
    assert [kernel(shift, X)[0] for shift in shifts * 2] == [0, -4, 0, -4]
    assert kernel.cache.compiles == 2


@pytest.mark.parametrize(
    "read", [lambda t: t.item(), lambda t: float(t[0]), lambda t: 2 if t.sum() > 1 else 1]
)
def test_a_tensor_whose_elements_became_constants_is_guarded_by_them(read):
    scale = torch.ones(1)
    kernel = specialised(lambda: read(scale), baking)
    assert kernel() == 1
    scale.data += 1
    assert kernel() == 2


def test_a_patch_that_only_torch_calls_is_seen(monkeypatch):
    attention, q = torch.nn.MultiheadAttention(4, 1).eval(), torch.randn(3, 4)
    kernel = specialised(lambda q: attention(q, q, q, need_weights=False)[0], traced)
    before, original = kernel(q), F.scaled_dot_product_attention
    assert not compiles(kernel, q)
    monkeypatch.setattr(F, "scaled_dot_product_attention", lambda *a, **k: 2 * original(*a, **k))
    torch.testing.assert_close(kernel(q), kernel.__wrapped__(q))
    assert not torch.allclose(kernel(q), before)


def test_a_compiler_may_trace_the_model_and_never_call_the_function(monkeypatch):
    def compiler(fn, model, x):
        graph = make_fx(lambda x: model(x))(x)
        return lambda model, x: graph(x)

    kernel, model = specialised(run, compiler), torch.nn.Sequential(torch.nn.ReLU())
    assert kernel(model, X)[0] == 1
    monkeypatch.setattr(F, "relu", lambda x, inplace: x + 1)
    assert kernel(model, X)[0] == 2


@pytest.mark.parametrize(
    ("name", "fn"), [("relu", lambda x: (x + 0).relu()), ("__mul__", lambda x: x * 1)]
)
def test_a_patch_to_a_native_method_of_tensors_is_seen(monkeypatch, name, fn):
    kernel = specialised(fn, traced)
    assert kernel(X)[0] == 1
    monkeypatch.setattr(torch.Tensor, name, lambda x, *_: x + 1)
    assert kernel(X)[0] == 2


def test_a_compiler_may_trace_a_copy():
    kernel = specialised(run, lambda fn, model, x: traced(fn, copy.deepcopy(model), x))
    model = torch.nn.Sequential(torch.nn.LeakyReLU(0.5))
    for model[0].negative_slope in (0.5, 0.25):
        assert kernel(model, -X)[0] == -model[0].negative_slope


def test_a_tensors_memory_and_attributes_are_seen(primed):
    memory = torch.ones(12)
    kernel = primed(lambda a, b: None, torch.ones(4), torch.ones(4))
    calls = [(0, 4), (0, 0), (1, 8), (2, 8), (8, 4)]
    outcomes = [compiles(kernel, memory[a : a + 4], memory[b : b + 4]) for a, b in calls]
    assert outcomes == [False, True, True, False, False]
    tagged = torch.ones(4)
    assert not compiles(kernel, tagged, X)
    tagged.tag = 1
    assert compiles(kernel, tagged, X)


def test_a_tensor_may_overlap_a_numpy_array():
    kernel, x = specialised(lambda a, b: None), torch.ones(4)
    assert [compiles(kernel, x, other.numpy()) for other in (X, X + 1, x)] == [True, False, True]


@torch.library.custom_op("guardgen_tests::increment", mutates_args=())
def increment(x: torch.Tensor) -> torch.Tensor:
    return x + 1


class Remembers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", X.clone())
        self.step, self.data = 0, iter([])

    def forward(self, x):
        self.last, self.seen = x.softmax(0), x * 2
        return self.last * self.seen

    def training_step(self):
        return next(self.data), self.step


class Doubles(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return 2 * x


def quietly(make, *args):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return make(*args)


def linear():
    return torch.nn.Linear(4, 2)


@pytest.mark.parametrize("compiler", [traced, unchanged])
@pytest.mark.parametrize(
    "make",
    [
        lambda: increment,
        lambda: torch.ops.aten.relu,
        lambda: Doubles.apply,
        lambda: torch.fx.symbolic_trace(linear()),
        *([lambda: quietly(torch.jit.trace, torch.relu, X)] if hasattr(torch.jit, "trace") else []),
        lambda: quietly(torch.nn.utils.weight_norm, linear()),
        lambda: torch.nn.utils.parametrizations.weight_norm(linear()),
        lambda: torch.nn.utils.spectral_norm(linear()).eval(),
        lambda: torch.nn.Sequential(torch.nn.Unflatten(0, (2, 2)), torch.nn.BatchNorm1d(2)),
        lambda: torch.nn.Sequential(
            torch.nn.Unflatten(0, (1, 4)), torch.nn.TransformerEncoderLayer(4, 1, 4)
        ),
        Remembers,
    ],
)
def test_everyday_callables_compile_once(make, compiler):
    kernel, model = specialised(run, compiler), make()
    for _ in range(4):
        kernel(model, X)
    assert kernel.cache.compiles == 1, kernel.cache.recompiles[-1]


def test_a_modules_unread_state_costs_no_compile():
    kernel, model = specialised(run, traced), Remembers()
    for model.step in range(3):
        kernel(model, X)
    assert kernel.cache.compiles == 1


@pytest.mark.parametrize("wrap", [lambda graph: graph, lambda graph: lambda *args: graph(*args)])
@pytest.mark.parametrize(("mode", "count"), [("symbolic", 4), ("real", 7)])
def test_a_graphs_own_conditions_are_taken(wrap, mode, count):
    def fn(x, y):
        return x * 2 + y.sum() if x.shape[0] > 4 else x

    kernel = specialised(
        fn,
        lambda fn, *args: make_fx(fn)(*args),
        dynamic=lambda fn, shapes, *args: wrap(make_fx(fn, tracing_mode=mode)(*args)),
    )
    for n in (2, 3, 4, 8, 9, 1, 2, 6):
        assert torch.equal(
            kernel(torch.ones(n), torch.ones(11, 13)), fn(torch.ones(n), torch.ones(11, 13))
        )
    assert kernel.cache.compiles == count


@pytest.mark.parametrize(
    ("prove", "name", "stride"), [(prove_model, "llama", 29), (prove_kernel, "helpers", 1)]
)
def test_no_change_leaves_a_stale_result(prove, name, stride):
    tally = prove(name, stride=stride)
    assert tally.faults == [] and tally.counts["seen"] > 2
