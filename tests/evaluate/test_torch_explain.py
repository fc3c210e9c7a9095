"""`explain` says what is wrong with a tensor."""

import pytest
import torch
from tables import one

import guardgen

z = torch.zeros


class Subclass(torch.Tensor):
    pass


@pytest.mark.parametrize(
    ("fields", "tensor", "words"),
    [
        ("{dtype: float16}", z(1), "x: expected dtype float16, got float32"),
        ("{shape: [_, 2]}", z(1, 3), "x.shape[1]: expected 2, got 3"),
        ("{device: 'cuda:0'}", z(1), "expected device cuda:0, got cpu"),
        ("{requires_grad: true}", z(1), "expected requires_grad=True, got requires_grad=False"),
        ("{}", z(1, device="meta"), "a meta tensor, which only `device: meta` admits"),
        ("{}", z(1, dtype=torch.complex64).conj(), "lazily conjugated"),
        ("{}", torch._efficientzerotensor(2), "memory is not allocated"),
        ("{}", z(1).as_subclass(Subclass), "Subclass (add `type` or `isinstance` to admit it)"),
    ],
)
def test_words(fields, tensor, words):
    guards = guardgen.compile(guardgen.loads(one(f"torch: {fields}")))
    assert words in str(guardgen.explain(guards.f, tensor))
