"""What `capture` and `specialize` guard of Paddle's values."""

import paddle
import paddle.distributed as dist
import pytest
from paddle import nn
from paddle_harness import ones

import guardgen
from guardgen.jit import UnguardableError


def use(value):
    return value


def captured(value, backend="python"):
    spec, externs = guardgen.capture(use, value)
    assert guardgen.loads(spec.dumps()) == spec
    return guardgen.compile(spec, backend, externs).use


def lazy():
    with paddle.LazyGuard():
        return nn.Linear(2, 3).weight


def spread(placement):
    return dist.shard_tensor(ones(4, 4), dist.ProcessMesh([0, 1]), [placement])


VALUES = {  # the first two are alike, and the others differ from them
    "tensor": [ones(2, 3), 2 * ones(2, 3), ones(3, 2), ones(3, 2).t(), ones(2, 3, dtype="int32")],
    "parameter": [*(nn.Linear(2, 3).weight for _ in range(2)), ones(2, 3), lazy()],
    "unallocated": [lazy(), lazy(), nn.Linear(2, 3).weight],
    "distributed": [*(spread(dist.Shard(axis)) for axis in (0, 0, 1)), ones(4, 4)],
    "dtype": [paddle.float32, ones(1).dtype, paddle.float16, "float32"],
    "size": [ones(2).shape, ones(2).shape, ones(3).shape, [2]],
    "place": [ones(1).place, ones(2).place, lazy().place],
    "mesh": [dist.ProcessMesh(ranks) for ranks in ([0, 1], [0, 1], [1, 0])],
    "placement": [dist.Shard(0), dist.Shard(0), dist.Shard(1), dist.Replicate()],
}


@pytest.mark.parametrize("kind", VALUES)
def test_values(kind):
    first, *others = VALUES[kind]
    assert list(map(captured(first), others)) == [0] + [None] * (len(others) - 1)


def test_grad_mode():
    guard = captured(ones(2))
    with paddle.no_grad():
        assert guard(ones(2)) is None


def test_a_sparse_tensor_is_refused():
    with pytest.raises(UnguardableError, match=r"`value`.*sparse"):
        captured(ones(2, 2).to_sparse_coo(2))


def test_elements_on_request():
    function = guardgen.specialize(lambda fn, *args: fn, specialize_tensor=True)(use)
    for tensor in (ones(2), ones(2), 2 * ones(2)):
        function(tensor)
    assert function.cache.compiles == 2


@pytest.mark.parametrize(
    "change",
    [
        "model.eval()",
        "model[0].weight.stop_gradient = True",
        "model[0].bias = None",
        "model[0].weight.data = ones(2, 4)",
        "model[1]._epsilon = 0.5",
        "model[1].register_buffer('steps', ones(1))",
        "model[2] = nn.Tanh()",
        "model.append(nn.ReLU())",
        "model._sub_layers.move_to_end('0')",
        "model[0].register_forward_pre_hook(lambda layer, inputs: inputs)",
        "model.to(dtype='float64')",
    ],
)
def test_a_layer_holds_until_it_changes(change):
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3), nn.ReLU())
    model(ones(4, 2))  # in which BatchNorm1D rewrites its own `_data_format`
    guard = captured(model, "c")
    model(ones(4, 2)).sum().backward()
    assert {guard(model) for _ in range(5)} == {0}
    exec(change, globals(), {"model": model})
    assert guard(model) is None
