"""Real launches: results, streams and graph capture, and libraries' operators against stock."""

import pytest
import torch
import triton
import triton.language as tl

import guardgen

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(params=[False, True], ids=["plain", "audited"])
def host(request):
    with guardgen.accelerate("triton", audit=request.param) as host:
        yield host


def copier():
    @triton.heuristics({"n": lambda args: args["out"].numel()})
    @triton.autotune([triton.Config({"BLOCK": 32}, 1), triton.Config({"BLOCK": 64}, 2)], ["n"])
    @triton.jit
    def copy(out, source, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(source + at, at < n), at < n)

    return copy[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)]


def test_streams_and_graph_capture(host):
    copy, source = copier(), torch.randn(1000, device="cuda")
    out = torch.empty_like(source)

    def is_copied_by(launch):
        source.normal_()
        launch()
        torch.cuda.synchronize()
        return out.equal(source)

    for _ in range(3):
        assert is_copied_by(lambda: copy(out, source))
        host.wait()
    with torch.cuda.stream(torch.cuda.Stream()):
        assert is_copied_by(lambda: copy(out, source))
    calls = host.report().calls
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        copy(out, source)
    assert is_copied_by(graph.replay)
    assert (host.report().calls, host.report().fallbacks) == (calls + 1, 0)
    with pytest.raises(ValueError, match="cpu tensor"):
        copy(out, source.cpu())


def test_each_kind_of_argument_arrives(host):
    @triton.jit
    def note(out, source, number, flag, pair, nothing, SCALE: tl.constexpr):
        tl.store(out, tl.load(source).to(tl.float64) * SCALE)
        tl.store(out + 1, number)
        tl.store(out + 2, tl.where(flag, pair[0], pair[1]))

    out = torch.zeros(3, dtype=torch.float64, device="cuda")
    sources = [torch.arange(1, 9).to("cuda", dtype) for dtype in (torch.half, torch.int32)]
    numbers = [0, 1, 16, -7, 2**31, -(2**40), 2**63, 0.5]
    calls = [
        (source[start:], number, flag, (3, 5), None, 2)
        for source in sources
        for start, flag in ((0, True), (1, False))
        for number in numbers
    ]
    for _ in range(3):
        before = host.report().calls
        for source, number, flag, *rest in calls:
            note[(1,)](out.zero_(), source, number, flag, *rest)
            assert out.tolist() == [2 * source[0].item(), number, 3 if flag else 5]
        host.wait()
    assert (host.report().calls - before, host.report().fallbacks) == (len(calls), 0)


def test_pinned_memory_goes_through_the_drivers_check(host):
    copy, source = copier(), torch.randn(64).pin_memory()
    for _ in range(3):
        copy(out := torch.empty(64, device="cuda"), source)
        assert out.cpu().equal(source)
        host.wait()


def random(*shape):
    return torch.randn(shape, device="cuda", requires_grad=True)


def liger(name, *shapes, more=()):
    from liger_kernel.transformers import functional

    inputs = [random(*shape) for shape in shapes]
    return inputs, getattr(functional, f"liger_{name}")(*[x * 1 for x in inputs], *more)


def fla(name):
    from fla.modules.norm.l2norm import l2norm
    from fla.ops.simple_gla import fused_recurrent_simple_gla

    inputs = [random(1, 16, 2, 32) for _ in range(3 if name == "recurrent" else 1)]
    return inputs, (fused_recurrent_simple_gla if inputs[1:] else l2norm)(*inputs)


OPERATORS = {
    "rms_norm": lambda: liger("rms_norm", (4, 96), (96,), more=[1e-6]),
    "layer_norm": lambda: liger("layer_norm", (4, 96), (96,), (96,), more=[1e-6]),
    "swiglu": lambda: liger("swiglu", (4, 96), (4, 96)),
    "softmax": lambda: liger("softmax", (4, 96)),
    "cross_entropy": lambda: liger("cross_entropy", (4, 96), more=[torch.arange(4).cuda()]),
    "l2norm": lambda: fla("l2norm"),
    "recurrent": lambda: fla("recurrent"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPERATORS)
def test_a_librarys_results_and_gradients_are_stocks(name):
    def outcome(seed):
        torch.manual_seed(seed)
        inputs, result = OPERATORS[name]()
        result = result[0] if isinstance(result, tuple) else result
        return result.detach().clone(), *torch.autograd.grad(result, inputs, result.detach() + 1)

    expected = [outcome(seed) for seed in range(3)]
    with guardgen.accelerate("triton") as host:
        for seed in range(3):
            torch.testing.assert_close(outcome(seed), expected[seed], rtol=0, atol=0)
            host.wait()
    assert host.report().calls > host.report().fallbacks == 0
