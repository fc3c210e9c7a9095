"""The `paddle` check, in every way of building a spec."""

import itertools

import numpy as np
import paddle
import paddle.distributed as dist
import pytest
from relations import python_meaning_test, same_as_test
from tables import guards_fixture, one, table_test

import guardgen
from guardgen.libraries import LIBRARIES


class Liar(paddle.Tensor):
    shape = property(lambda self: [9])
    stop_gradient = property(lambda self: False)

    def is_dense(self):
        return False


def ones(*shape, dtype="float32", grad=False):
    tensor = paddle.ones(shape, dtype)
    tensor.stop_gradient = not grad
    return tensor


def after(tensor, method):
    getattr(tensor, method)()
    return tensor


def shadowed():
    tensor = ones(2, 3)
    tensor.is_dense = tensor.is_contiguous = lambda: False
    return tensor


def spread(ranks, *placements, grad=False):
    mesh = dist.ProcessMesh(ranks)
    return dist.shard_tensor(ones(4, 6, grad=grad), mesh, list(placements))


with paddle.LazyGuard():
    LAZY = paddle.nn.Linear(2, 3).weight
X, PARAMETER, LIAR = ones(2, 3), paddle.nn.Linear(2, 3).weight, Liar(np.ones((2, 3), "f"))
FREED, UNDEFINED = after(ones(2, 3), "_clear_data"), after(ones(2, 3), "_clear")
SPARSE = X.to_sparse_coo(2)
WHOLE, ROWS = spread([0], dist.Replicate()), spread([0, 1], dist.Shard(0), grad=True)
GRID = spread([[0, 1], [2, 3]], dist.Partial(), dist.Shard(1))
MOST = spread([0, 1], dist.Partial(dist.ReduceType.kRedMax))

TENSORS = [X, PARAMETER, X.T, ones(3), ones(), ones(2, 3, dtype="int8")]
test_same_as = same_as_test(
    "paddle",
    TENSORS,
    lambda a: {"dtype": a.dtype, "shape": a.shape, "strides": a.strides, "device": "cpu"},
)
test_expressions = python_meaning_test(
    "paddle", "{}", ["a.shape[-1]", "a.shape[2]", "a.ndim", "len(a.shape)"], TENSORS, paddle
)

test_fields = table_test(
    [
        ("paddle: {fortran: true}", [X.T, ones(3)], [X]),
        ("paddle: {channels_last: true}", [ones(2, 4, 5, 3).transpose([0, 3, 1, 2])], [X]),
        ("'[1]': {paddle: {device: 'x[0].device'}}", [(LIAR, X)], [(LAZY, X), (SPARSE, X)]),
        (
            "'[1]': {paddle: {mesh: [0], shape: 'x[0].shape', dtype: 'x[0].dtype'}}",
            [(WHOLE, WHOLE)],
            [(ones(4, 6), WHOLE)],
        ),
        (
            "paddle: {}",
            [X, PARAMETER, ones(), ones(0, 3), paddle.Tensor(), shadowed()],
            [None, X.numpy(), LIAR, LAZY, FREED, UNDEFINED, SPARSE, WHOLE],
        ),
        ("paddle: {dtype: [float32, int64]}", [X, ones(dtype="int64")], [ones(dtype="int32")]),
        ("paddle: {shape: [2, 3]}", [X, PARAMETER], [X.t(), ones(2), ones(2, 3, 1), ones()]),
        ("paddle: {shape: []}", [ones()], [ones(1), UNDEFINED]),
        ("paddle: {shape: [n, ..., 2 * n]}", [ones(1, 2), ones(2, 5, 4)], [X, ones(2)]),
        ("paddle: {strides: [3, 1]}", [X, X[1:, 1:]], [X.t(), ones(3)]),
        ("paddle: {shape: [_, n], strides: [n, 1]}", [X], [X[:, 1:]]),
        ("paddle: {contiguous: true}", [X, X[1], shadowed()], [X.t()]),
        ("paddle: {requires_grad: true}", [PARAMETER, ones(1, grad=True)], [X]),
        ("paddle: {requires_grad: false}", [X, PARAMETER.detach()], [PARAMETER]),
        ("paddle: {device: cpu}", [X], [LAZY]),
        ("paddle: {device: 'cuda:0'}", [], [X]),
        ("paddle: {aligned: 16}", [X, X.flatten()[4:]], [X.flatten()[1:]]),
        ("paddle: {allocated: true}", [X], [LAZY, FREED]),
        (
            "paddle: {allocated: false, dtype: float32, shape: [2, 3]}",
            [LAZY, FREED],
            [X, SPARSE, UNDEFINED],
        ),
        ("paddle: {allocated: false, device: cpu}", [], [LAZY, FREED, X]),
        (
            "{isinstance: paddle.Tensor, paddle: {shape: [2, 3], requires_grad: false}}",
            [X, LIAR],
            [PARAMETER],
        ),
        ("paddle: {mesh: [0, 1]}", [ROWS, MOST], [WHOLE, GRID, X, None]),
        ("paddle: {mesh: [[0, 1], [2, 3]]}", [GRID], [ROWS]),
        ("paddle: {placements: [replicate]}", [WHOLE], [ROWS, MOST, X]),
        ("paddle: {placements: [partial(max)]}", [MOST], [spread([0, 1], dist.Partial())]),
        ("paddle: {placements: [partial(sum), shard(1)]}", [GRID], [ROWS]),
        (
            "paddle: {mesh: [0, 1], shape: [4, n], strides: [n, 1], requires_grad: true}",
            [ROWS],
            [MOST, spread([0, 1], dist.Shard(1), grad=True)],
        ),
        ("paddle: {mesh: [0], dtype: float64}", [], [WHOLE]),
    ],
    header="imports: [paddle]",
)

NAMES = LIBRARIES["paddle"].dtypes.names
by_dtype = guards_fixture(
    "frames:\n  f:\n    signature: (x)\n    entries:\n"
    + "".join(f"      - guards: {{x: {{paddle: {{dtype: {name}}}}}}}\n" for name in NAMES)
)
by_layout = guards_fixture("""
    frames:
      contiguous: {signature: (x), guards: {x: {paddle: {contiguous: true}}}}
      shaped:
        signature: (x)
        entries:
          - guards: {x: {paddle: {shape: [1, 1], device: cpu}}}
          - guards: {x: {paddle: {shape: [1, 2], device: cpu}}}
          - guards: {x: {paddle: {shape: [2, 1], device: cpu}}}
          - guards: {x: {paddle: {shape: [2, 3], device: cpu}}}
      held:
        signature: (tensors)
        guards:
          tensors:
            each:
              .weight: {paddle: {dtype: float32, shape: [2, 3], requires_grad: true, device: cpu}}
""")


def test_every_dtype_has_its_own_entry(by_dtype):
    tensors = [paddle.empty([8], "float64").view(getattr(paddle, name)) for name in NAMES]
    assert list(map(by_dtype.f, tensors)) == [*range(len(NAMES))]


def test_contiguous_is_what_paddle_says(by_layout):
    for shape in itertools.product(range(3), repeat=3):
        tensor = ones(*shape)
        for view in (tensor, tensor.transpose([1, 0, 2]), tensor[:, :1], tensor[..., ::2]):
            assert (by_layout.contiguous(view) == 0) is view.is_contiguous(), (shape, view.strides)


def test_shapes_are_looked_up(by_layout):
    values = [ones(1, 1), ones(1, 2), ones(2, 1), X, ones(3, 3), ones(2), FREED, 1]
    assert list(map(by_layout.shaped, values)) == [0, 1, 2, 3, None, None, None, None]


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: setattr(weight, "stop_gradient", True),
        lambda weight: weight.get_tensor()._set_dims([3, 2]),
        lambda weight: weight.get_tensor().set(np.ones((2, 3), "d"), paddle.CPUPlace()),
        lambda weight: weight._clear_data(),
        lambda weight: weight._clear(),
        lambda weight: setattr(weight, "data", ones(6)),
    ],
)
def test_a_change_in_place_is_seen_after_many_hits(by_layout, change):
    layers = [paddle.nn.Linear(2, 3) for _ in range(3)]
    holders = [type("Holder", (), {"weight": layer.weight})() for layer in layers]
    assert {by_layout.held(holders) for _ in range(40)} == {0}
    change(layers[1].weight)
    assert by_layout.held(holders) is None


@pytest.mark.parametrize(
    ("checks", "value", "words"),
    [
        ("{}", 1, "expected a dense Paddle tensor, got int"),
        ("{}", LIAR, "the subclass"),
        ("{}", LAZY, "got an unallocated tensor (ask with `allocated: false`)"),
        ("{}", WHOLE, "got a distributed tensor (ask for its `mesh`)"),
        ("{allocated: false}", X, "expected an unallocated tensor, got an allocated one"),
        ("{dtype: int8}", X, "expected dtype int8, got float32"),
        ("{device: cuda}", X, "expected device cuda, got cpu"),
        ("{requires_grad: true}", X, "got requires_grad=False"),
        ("{mesh: [0]}", ROWS, "expected mesh [0], got [0, 1]"),
        ("{mesh: [0]}", X, "expected a distributed tensor, got TypeError"),
        ("{placements: [replicate]}", ROWS, "expected placements [replicate], got [shard(0)]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_explain_says_what_differs(checks, value, words):
    guards = guardgen.compile(guardgen.loads(one(f"paddle: {checks}")))
    assert words in str(guardgen.explain(guards.f, value))
