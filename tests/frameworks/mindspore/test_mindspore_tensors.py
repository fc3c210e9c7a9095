"""The `mindspore` check, in every way of building a spec."""

import sys

import mindspore as ms
import numpy as np
import pytest
from mindspore.common.initializer import One
from relations import same_as_test
from tables import guards_fixture, one, table_test

import guardgen
from guardgen.libraries import LIBRARIES


class Liar(ms.Tensor):
    shape = _shape = property(lambda self: (9,))


def ones(*shape, dtype="float32"):
    return ms.Tensor(np.ones(shape, dtype))


def lazy(dtype=ms.float32):
    return ms.Tensor(shape=(2, 3), dtype=dtype, init=One())


X, LIAR = ones(2, 3) + 0, Liar(np.ones((2, 3), "f"))
PARAMETER, FROZEN = ms.nn.Dense(3, 2).weight, ms.Parameter(ones(2, 3), requires_grad=False)
PLACEHOLDERS = [ms.Tensor(shape=shape, dtype=ms.float32) for shape in ([None, 3], [None, 0], None)]

test_same_as = same_as_test(
    "mindspore",
    [X, X.T, ones(3), ones(2, 3, dtype="int8")],
    lambda a: {"dtype": a.dtype, "shape": a.shape, "strides": a.stride(), "device": "cpu"},
)

test_fields = table_test(
    [
        ("mindspore: {fortran: true}", [X.T, ones(3)], [X]),
        ("mindspore: {channels_last: true}", [ones(2, 4, 5, 3).transpose(0, 3, 1, 2)], [X]),
        (
            "mindspore: {}",
            [X, PARAMETER, ones(), ones(0, 3), ms.mutable(ones(1)), lazy().init_data()],
            [None, X.asnumpy(), LIAR, lazy(), *PLACEHOLDERS],
        ),
        ("mindspore: {dtype: [float32, bool]}", [X, X > 0], [X.astype(ms.float16)]),
        ("mindspore: {shape: [2, 3]}", [X, PARAMETER], [X.T, ones(2), ones(2, 3, 1), ones()]),
        ("mindspore: {shape: []}", [ones()], [ones(1)]),
        ("mindspore: {shape: [_, 3]}", [X], PLACEHOLDERS),
        ("mindspore: {shape: [n, ..., 2 * n]}", [ones(1, 2), ones(2, 5, 4)], [X, ones(2)]),
        ("mindspore: {strides: [3, 1]}", [X, X[1:, 1:]], [X.T, ones(3)]),
        ("mindspore: {contiguous: true}", [X], [X.T]),
        ("mindspore: {requires_grad: true}", [PARAMETER], [X, FROZEN]),
        ("mindspore: {requires_grad: false}", [X, FROZEN], [PARAMETER]),
        ("mindspore: {device: cpu}", [X], [lazy()]),
        ("mindspore: {device: ascend}", [], [X]),
        ("mindspore: {device: 'cuda:0'}", [], [X]),
        ("mindspore: {aligned: 16}", [X, X[1:, 1:]], [X[:, 1:]]),
        ("mindspore: {allocated: false, shape: [2, 3]}", [lazy()], [X, *PLACEHOLDERS]),
        ("mindspore: {allocated: false, aligned: 1}", [], [X, lazy()]),
        ("{isinstance: mindspore.Tensor, mindspore: {shape: [2, 3]}}", [X, LIAR], [ones(9)]),
    ],
    header="imports: [mindspore]",
)

NAMES = LIBRARIES["mindspore"].dtypes.names
guards = guards_fixture(
    "frames:\n  by_dtype:\n    signature: (x)\n    entries:\n"
    + "".join(
        f"      - guards: {{x: {{mindspore: {{dtype: {name}, allocated: false}}}}}}\n"
        for name in NAMES
    )
    + "  by_shape:\n    signature: (x)\n    entries:\n"
    + "".join(
        f"      - guards: {{x: {{mindspore: {{dtype: float32, shape: [{rows}, 3]}}}}}}\n"
        for rows in range(16)
    )
)


def test_every_dtype_has_its_own_entry(guards):
    assert [guards.by_dtype(lazy(getattr(ms, name))) for name in NAMES] == [*range(len(NAMES))]


def test_sixteen_shapes(guards):
    assert [guards.by_shape(ones(rows, 3)) for rows in range(17)] == [*range(16), None]
    assert [guards.by_shape(value) for value in (ones(2), ones(2, 4), ones(), 1)] == [None] * 4


def test_nothing_is_kept(guards):
    watched = (X, ms.float32, PARAMETER)
    before = list(map(sys.getrefcount, watched))
    for _ in range(20):
        assert (guards.by_shape(X), guards.by_dtype(X)) == (2, None)
    assert list(map(sys.getrefcount, watched)) == before


@pytest.mark.parametrize(
    ("checks", "value", "words"),
    [
        ("{}", 1, "expected a MindSpore tensor, got int"),
        ("{}", LIAR, "the subclass"),
        ("{}", lazy(), "got an unallocated tensor"),
        ("{}", PLACEHOLDERS[0], "got a placeholder of unknown shape"),
        ("{dtype: int8}", X, "expected dtype int8, got float32"),
        ("{shape: [2, 4]}", X, "x.shape[1]: expected 4, got 3"),
        ("{device: ascend}", X, "expected device ascend, got cpu"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_explain_says_what_differs(checks, value, words):
    guards = guardgen.compile(guardgen.loads(one(f"mindspore: {checks}")))
    assert words in str(guardgen.explain(guards.f, value))
