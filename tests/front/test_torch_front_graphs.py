"""What AOTAutograd's and Inductor's wrappers do for a graph is still done."""

import copy
import functools

import pytest
import torch
from fronting import by_front, notes, warmed, watched
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script_method.* is")

compile = functools.partial(torch.compile, backend="aot_eager")


def product(a, b):
    return torch.mm(a, b)  # for which Inductor needs no C++ compiler


def test_inference_goes_straight_to_inductors_code(host):
    a, b = torch.rand(4, 4), torch.rand(4, 4)
    result, names = watched(warmed(host, torch.compile(product), a, b), b, a)
    assert_close(result, b @ a)
    assert names == ["compile_wrapper", "product", "call"]
    assert notes(host) == ["front to Inductor's code"]
    assert torch.is_grad_enabled()


def test_a_misaligned_input_is_as_good_as_any(host):
    a, b = torch.rand(4, 4), torch.rand(17)[1:].view(4, 4)
    assert_close(by_front(warmed(host, torch.compile(product), a, a.clone()), a, b), a @ b)


def test_inductor_still_refuses_an_input_that_no_guard_covers(host):
    options = {"guard_filter_fn": lambda guards: [guard.is_global for guard in guards]}
    a, b = torch.rand(4, 4), torch.rand(4, 4)
    compiled = warmed(host, torch.compile(product, options=options), a, b)
    assert_close(by_front(compiled, a, b), a @ b)
    for other in (b.t(), b[:2], b[0]):
        with pytest.raises(AssertionError, match=r"expected size|wrong number of dimensions"):
            compiled(a, other)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_training_gives_the_same_gradients(host, backend):
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4, bias=False) for _ in range(2)))
    twin, x = copy.deepcopy(model), torch.rand(2, 4)
    compiled = torch.compile(model, backend=backend)
    node = type(compiled(x).grad_fn)
    result = by_front(warmed(host, compiled, x), x)
    assert type(result.grad_fn) is node
    result.sum().backward()
    twin(x).sum().backward()
    assert_close([p.grad for p in model.parameters()], [p.grad for p in twin.parameters()])

    result = by_front(compiled, x)
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_training_with_dynamic_sizes_views_and_checkpointing(host):
    def loss(x, w):
        y = (x * w.t()).sin()
        return y.sum() / x.shape[0], y.view(-1), y.detach()

    def gradient(function, rows):
        x = torch.linspace(0, 1, rows * 3).view(rows, 3).clone().requires_grad_()
        total, flat, plain = function(x, torch.full((3, 1), 2.0))
        assert not plain.requires_grad
        return torch.autograd.grad(total + flat.sum(), x)

    compiled = compile(loss, dynamic=True)
    warmed(host, gradient, compiled, 4)
    assert_close(gradient(functools.partial(by_front, compiled), 7), gradient(loss, 7))
    recomputed = functools.partial(checkpoint, compiled, use_reentrant=False)
    assert_close(gradient(recomputed, 5), gradient(loss, 5))


def test_a_mutated_input_changes_and_counts_a_version(host):
    def store(cache, position, value):
        cache.index_copy_(0, position, value)
        return cache.sum()

    cache, arguments = torch.zeros(4), (torch.tensor([1]), torch.ones(1))
    compiled = compile(store)
    compiled(cache, *arguments)
    step = cache._version
    warmed(host, compiled, cache, *arguments)
    assert by_front(compiled, cache, torch.tensor([2]), torch.full((1,), 5.0)) == 6
    assert cache.tolist() == [0, 1, 5, 0] and cache._version == 4 * step
    assert "since the graph mutates an input" in notes(host)[0]


def test_a_view_of_an_input_is_a_view(host):
    compiled = warmed(host, compile(lambda x: (x.view(2, 2), x + 1)), torch.zeros(4))
    view, _ = by_front(compiled, x := torch.zeros(4))
    assert view._base is x


def test_dynamic_sizes_and_numbers_are_read_on_each_call(host):
    def spread(x, count, scale):
        return x.repeat(count) * scale / x.shape[0]

    compiled = warmed(host, compile(spread, dynamic=True), torch.ones(4), 3, 0.5)
    result = by_front(compiled, torch.ones(5), 6, 1.5)
    assert_close(result, spread(torch.ones(5), 6, 1.5))
    assert result._dynamo_propagated_dynamic_indices == {0}


def test_a_graph_that_switches_grad_mode_leaves_it_switched(host):
    def switch(x):
        torch.set_grad_enabled(False)
        return x + 1

    compiled = compile(switch)
    for call in (compiled, compiled, functools.partial(by_front, compiled)):
        with torch.enable_grad():
            call(torch.ones(2))
            assert not torch.is_grad_enabled()
        host.wait()


def test_an_unknown_wrapper_is_called(host):
    def both(a, b):
        a.add_(1)
        return a * b

    def arguments():
        base = torch.zeros(4)
        return base[:3], base[1:]

    compiled = warmed(host, compile(both), *arguments())
    result, names = watched(compiled, *arguments())
    assert_close(result, both(*arguments()))
    assert names[:2] == ["compile_wrapper", "both"]
    assert notes(host)[0].startswith("front to AOTAutograd's `")
