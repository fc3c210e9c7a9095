"""Tensors against each other, and in expressions."""

import re

import pytest
import readers
import torch
from relations import python_meaning_test, same_as_test
from tables import table_test

import guardgen
from guardgen.emit import generate

build, z = readers.build, torch.zeros
TENSORS = [
    *(z(2, 3), z(2, 3).half(), z(3, 2).T, z(3), z(()), z(0, 3), z(9, dtype=torch.uint8)[1:]),
    *(torch.nn.Parameter(z(2, 3)), z(1, 2, 1, 2, 1, 2), z(2, dtype=torch.float8_e4m3fnuz)),
]
test_same_as = same_as_test(
    "torch",
    TENSORS,
    lambda a: {"dtype": a.dtype, "shape": a.shape, "strides": a.stride(), "device": a.device},
)

M, META, ODD = z(4, 6), z(2, device="meta"), z(4, dtype=torch.float8_e4m3fnuz)
test_disjoint = table_test(
    [
        (
            "'[0]': {torch: {disjoint: 'x[1]'}}",
            [(z(2), z(2)), (M[0], M[1]), (M, M[:0]), (M, META), (ODD[:2], ODD[2:])],
            [(M, M), (M[:, 0], M[:, 1]), (M[3, 5], M), (ODD[:3], ODD[2:]), (M, M.to_sparse())],
        ),
        ("'[0]': {torch: {device: meta, disjoint: 'x[1]'}}", [(META, META)], []),
    ]
)

HIDING = z(2, 3)
HIDING.stride, HIDING.data_ptr, HIDING.numel = lambda axis: 7, lambda: 3, None
EXPRESSIONS = [
    *("a.shape[-1]", "a.shape[2]", "a.stride(-1)", "a.stride(2)", "a.size(-2)", "a.size(5)"),
    *("a.dim()", "a.ndim", "a.numel()", "a.element_size()", "a.is_contiguous()", "a.dtype"),
    *("a.data_ptr() % 16", "a.data_ptr() % 16 == 0", "a.is_cuda", "not a.requires_grad"),
    *("a.dtype == b.dtype", "a.shape != b.shape", "a.device == b.device"),
    *("a.dtype in (torch.float16, torch.bfloat16)", "torch.uint8 == a.dtype"),
    *("a.device.type == 'cpu'", "a.stride(0) == b.shape[-1]", "a.dim() and a.stride(-1) == 1"),
]
test_expressions = python_meaning_test("torch", "{}", EXPRESSIONS, [*TENSORS, HIDING], torch)


def test_c_reads_no_attribute():
    text = "imports: torch\nframes: {f: {signature: '(a, b)', guards: {a: &t {torch: {}}, b: *t},"
    spec = guardgen.loads(f'{text} returns: "({", ".join(EXPRESSIONS)})"}}}}')
    files = generate(spec, module="m", backend="c", origin="m.yaml").files
    assert not re.search(r"gg_(attr|call|at)\(", files["m.c"])


class Own(torch.Tensor):
    shape, dtype = (9,), torch.int8


def test_a_subclass_answers_in_an_expression_but_not_in_a_field(build):
    guards = build(
        """
        frames:
          f:
            signature: (a, b)
            guards:
              a: {isinstance: object, torch: {}}
              b: {torch: {dtype: a.dtype, shape: a.shape}}
            returns: (a.shape[0], a.dtype)
          g:
            signature: (a, b)
            guards:
              b: {torch: {shape: a.shape}}
          address:
            signature: (a)
            guards: {a: {torch: {}}}
            returns: a.data_ptr()
        """
    )
    own = z(2).as_subclass(Own)
    assert guards.f(own, z(2)) == (9, torch.int8)
    sources = [own, z(2, device="meta"), z(2).to_sparse(), z(2).numpy()]
    assert [guards.g(source, z(2)) for source in sources] == [0, 0, None, None]
    original = z(8)
    clone = torch._lazy_clone(original)
    assert guards.address(clone) == clone.data_ptr() != original.data_ptr()


@pytest.mark.parametrize(
    ("b", "words"),
    [
        (z(2, 3).half(), "expected the dtype of a with a.dtype = torch.float32, got float16"),
        (z(2, 4), "got [2, 4]"),
        (z(3, 2).T, "expected contiguous=True, got contiguous=False"),
        (z(7)[1:].view(2, 3), "got data 4 bytes past one"),
        (z(2, 3).to_sparse(), "expected a dense torch tensor, got a sparse"),
        (z(2, 3).as_subclass(Own), "Own"),
        (None, "got NoneType"),
    ],
    ids=range(7),
)
def test_a_miss_says_what_the_tensor_has(build, b, words):
    guards = build(
        """
        frames:
          f:
            signature: (a, b)
            raises: ValueError
            guards:
              b: {torch: {dtype: a.dtype, shape: [2, 3], contiguous: true, aligned: 16}}
        """
    )
    with pytest.raises(ValueError, match=re.escape(words)):
        guards.f(z(1), b)
