"""NumPy arrays against each other, and in expressions."""

import pickle
import re
from types import SimpleNamespace

import jsonschema
import numpy as np
import pytest
import yaml
from relations import python_meaning_test, same_as_test
from tables import one, table_test

import guardgen
from guardgen.cli import main
from guardgen.emit import generate
from guardgen.spec import arrays
from guardgen.spec.checks import FlagCheck
from guardgen.spec.schema import schema

z = np.zeros
ARRAYS = [
    *(z((2, 3), "f4"), z((2, 3), "f8"), z((3, 2), "f4").T, z((2, 3), ">f4"), z(3, "f4")),
    *(z((), "q"), z((), "l"), z((0, 3), "f2"), z(9, "u1")[1:], z(4, "f4")[::-1]),
    *(z(2, "i4,f4"), z(2, "f4,i4"), z(2, "U2"), z(2, "M8[s]"), z(2, "M8[ns]")),
]

test_same_as = same_as_test(
    "numpy",
    ARRAYS,
    lambda a: {
        **{"dtype": a.dtype, "shape": a.shape, "device": "cpu"},
        "strides": [stride / a.itemsize for stride in a.strides],
    },
)
test_same_as_any_array = same_as_test(
    "array",
    [*ARRAYS[:3], z(3, "f4"), SimpleNamespace(shape=[2, 3], dtype="lib.float32")],
    lambda a: {"dtype": str(a.dtype).removeprefix("lib."), "shape": tuple(a.shape)},
)

EXPRESSIONS = [
    *("a.shape[-1]", "a.shape[1]", "a.shape[2]", "a.strides[-1]", "a.strides[2]", "a.ndim"),
    *("len(a.shape)", "a.itemsize", "a.dtype", "a.ctypes.data % 16", "a.flags.f_contiguous"),
    *("a.dtype == b.dtype", "a.dtype != b.dtype", "a.shape == b.shape", "a.strides == b.strides"),
    *("a.dtype == numpy.int64", "a.dtype not in (numpy.float32, numpy.float16)"),
    *("a.shape[0] * b.shape[0] - 1", "a.ndim and a.shape[0]", "not a.flags.writeable"),
]
test_expressions = python_meaning_test("numpy", "{}", EXPRESSIONS, ARRAYS, np)
test_with_a_rank = python_meaning_test("numpy", "{shape: [_, _]}", EXPRESSIONS[:6], ARRAYS, np)

NHWC = z((2, 4, 5, 3), "f4")
test_layouts = table_test(
    [
        ("numpy: {fortran: true}", [z((2, 3)).T, z(3), z((0, 3))], [z((2, 3)), z(4)[::2]]),
        ("numpy: {fortran: false}", [z((2, 3))], [z((2, 3), order="F"), None]),
        (
            "numpy: {channels_last: true}",
            [NHWC.transpose(0, 3, 1, 2), np.moveaxis(z((2, 3, 4, 5, 6)), -1, 1), z((2, 3, 1, 1))],
            [NHWC, NHWC.transpose(0, 3, 1, 2)[:, :2], z((2, 3)), z((2, 2, 2, 2), [])],
        ),
        (
            "each: {numpy: {dtype: 'x[0].dtype', shape: 'x[0].shape'}}",
            [[], [z(2)], (z(2), z(2))],
            [[z(2), z(3)], [z(2), z(2, "f4")], [z(2), None]],
        ),
        (
            "'[1]': {numpy: {dtype: 'x[0].dtype'}}",
            [(np.ma.zeros(1), z(2))],
            [(SimpleNamespace(dtype=np.dtype("f8")), z(2))],
        ),
    ]
)

M, RECORDS = z((4, 6), "f4"), z(2, [])
test_disjoint = table_test(
    [
        (
            "'[0]': {numpy: {disjoint: ['x[1]', 'x[2]']}}",
            [(z(2), z(2), z(2)), (M[0], M[1], M[2:]), (M, M[:0], M[:, :0]), (RECORDS,) * 3],
            [(M, M, z(1)), (z(1), M[:2], M[1]), (M[:, 0], M[:, 1], z(1)), (M, z(1), None)],
        ),
        (
            "'[0]': {numpy: {disjoint: 'x[1]'}}",
            [(M[1::-1], M[2]), (M.view("u1")[0, :4], M[0, 1:]), (M[0], np.ma.array(M[1]))],
            [(M[2::-1], M[0]), (M.view("u1")[0, :5], M[0, 1:]), (M[3, 5:].reshape(()), M)],
        ),
        (
            f"'[0]': {{numpy: {{disjoint: {[f'x[{place}]' for place in range(1, 34)]}}}}}",
            [[*z((34, 1))]],
            [[*z((32, 1)), M, M[3]]],
        ),
    ]
)

PAIR = """
frames:
  f:
    signature: (a, b)
    guards:
      a: {numpy: {}}
      b: {numpy: {dtype: a.dtype, shape: a.shape, fortran: true}}
    where: a.shape[-1] % 2 == 0 and a.ndim < 3
"""


def test_c_reads_no_attribute():
    files = generate(guardgen.loads(PAIR), module="m", backend="c", origin="m.yaml").files
    assert not re.search(r"gg_(attr|call|at)\(", files["m.c"])


def test_it_is_dumped_pickled_and_explained():
    spec = guardgen.loads(PAIR)
    assert guardgen.loads(spec.dumps()) == spec == pickle.loads(pickle.dumps(spec))
    reason = str(guardgen.explain(guardgen.compile(spec).f, z(2), z(2, "f4")))
    assert "b: expected the dtype of a, got float32 where a has float64" in reason


def test_it_is_shown_and_in_the_schema(tmp_path, capsys):
    text = PAIR.replace("fortran: true", "fortran: true, channels_last: false, disjoint: a")
    (tmp_path / "pair.yaml").write_text(text)
    assert main(["show", str(tmp_path / "pair.yaml")]) == 0
    shown = capsys.readouterr().out
    for words in (
        "b has the shape of a",
        "b is in Fortran order",
        "channels last",
        "disjoint(b, a)",
    ):
        assert words in shown
    jsonschema.validate(yaml.safe_load(text), schema())
    assert guardgen.loads(guardgen.loads(text).dumps()) == guardgen.loads(text)


def test_another_library_is_refused_as_a_source():
    with pytest.raises(guardgen.SpecError, match=r"(?s):7:\d+: `numpy` cannot compare.*symbols"):
        guardgen.loads(PAIR.replace("a: {numpy", "a: {torch"))


def test_a_field_that_is_half_added_is_refused():
    class Pinned(FlagCheck):
        key = "contiguous"

    for field in (Pinned(True), arrays.RequiresGrad(True)):
        with pytest.raises(TypeError, match="`numpy` has no field"):
            arrays.Numpy((field,))


@pytest.mark.parametrize("check", arrays.ARRAY_CHECKS, ids=lambda check: check.key)
def test_all_that_a_library_describes_is_a_field(check):
    assert {kind.key for kind in check.allowed} == set(check.library.fields)
    spec = guardgen.loads(one(f"{check.key}: {{shape: [2]}}"))
    assert pickle.loads(pickle.dumps(spec)) == spec
