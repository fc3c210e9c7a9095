"""What `capture` and `specialize` guard of MindSpore's values."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import mutable, nn, ops
from mindspore.common.initializer import One

import guardgen
from guardgen.jit import UnguardableError


def use(value):
    return value


def captured(value):
    spec, externs = guardgen.capture(use, value)
    assert guardgen.loads(spec.dumps()) == spec
    return guardgen.compile(spec, externs=externs).use


def full(*shape, value=1, **options):
    return ms.Tensor(np.full(shape, value, "f"), **options)


def lazy():
    return ms.Tensor(shape=(2, 3), dtype=ms.float32, init=One())


def parameter(**options):
    return ms.Parameter(full(2, 3), **options)


VALUES = {  # the first two are alike, and the others differ from them
    "tensor": [full(2, 3), full(2, 3) * 2, full(3, 2).T, full(2, 3).half(), lazy(), parameter()],
    "parameter": [parameter(), parameter(), parameter(requires_grad=False), full(2, 3)],
    "unallocated": [lazy(), lazy(), full(2, 3)],
    "constant": [full(2, value=n, const_arg=True) for n in (1, 1, 2)] + [full(2)],
    "dtype": [ms.float32, full(1).dtype, ms.float16, ms.int32],
    "mutable int": [mutable(1), mutable(2), mutable(1.0), mutable(True), 1],
    "mutable bool": [mutable(True), mutable(False), True],
    "mutable tuple": [mutable((1, 2)), mutable((3, 4)), mutable((1,)), mutable((1, 2.0)), (1, 2)],
    "mutable dict": [mutable({"a": 1}), mutable({"a": 2}), mutable({"b": 1})],
    "mutable tensor": [
        mutable(full(2, const_arg=True)),
        mutable(full(2, value=5)),
        mutable(full(3)),
    ],
    "dynamic length": [
        *(mutable(items, dynamic_len=True) for items in ([full(2)], [full(2)] * 3, [full(3)], [1])),
        mutable([full(2)]),
    ],
}


@pytest.mark.parametrize("kind", VALUES)
def test_values(kind):
    first, *others = VALUES[kind]
    assert list(map(captured(first), others)) == [0] + [None] * (len(others) - 1)


def test_a_listed_constant_overrides_the_marker():
    function = guardgen.specialize(lambda fn, *args: fn, constant=["value"])(use)
    for value in (1, 1, 2, (1, 2), (1, 2), (1, 3)):
        function(mutable(value))
    assert function.cache.compiles == 4


def test_grad_mode():
    guard = captured(full(2))
    with ms._no_grad():
        assert guard(full(2)) is None


def test_a_placeholder_is_refused():
    with pytest.raises(UnguardableError, match=r"`value`.*placeholder"):
        captured(ms.Tensor(shape=[None], dtype=ms.float32))


@pytest.mark.parametrize(
    "change",
    [
        "model.set_train()",
        "model[0].weight.requires_grad = False",
        "model[0].weight = parameter(name='other')",
        "model[0].has_bias = False",
        "model[0].matmul.add_prim_attr('transpose_a', True)",
        "model[1] = nn.Tanh()",
        "model.append(nn.ReLU())",
        "model[0].register_forward_hook(lambda cell, inputs, output: output)",
        "model.to_float(ms.float16)",
        "model[0].matmul = ops.MatMul()",
    ],
)
def test_a_cell_holds_until_it_changes(change):
    model = nn.SequentialCell([nn.Dense(2, 3), nn.ReLU()])
    guard = captured(model)
    model(full(4, 2))
    assert guard(model) == 0, guardgen.explain(guard, model)
    exec(change, {"ms": ms, "nn": nn, "ops": ops, "parameter": parameter, "model": model})
    assert guard(model) is None
