"""The `dispatch_keys` field."""

import torch

import guardgen


class Subclass(torch.Tensor):
    pass


KEYS = torch._C._dispatch_keys(torch.zeros(1)).raw_repr()
SPEC = f"""
imports: [torch]
frames:
  f:
    signature: (tensors)
    guards:
      tensors:
        each: {{isinstance: torch.Tensor, torch: {{dispatch_keys: {KEYS:#x}}}}}
"""


def inference_tensor():
    with torch.inference_mode():
        return torch.zeros(1)


def test_other_keys_miss(build):
    f = build(SPEC).f
    assert f([torch.zeros(2), torch.zeros(1).as_subclass(Subclass)]) == 0
    assert f([inference_tensor()]) is None


def test_keys_that_change_in_place_miss(build):
    f, tensors = build(SPEC).f, [torch.zeros(1) for _ in range(20)]
    assert [f(tensors) for _ in range(5)] == [0] * 5
    tensors[7].data = inference_tensor()
    assert f(tensors) is None


def test_it_is_written_back_and_explained():
    spec = guardgen.loads(SPEC)
    assert guardgen.loads(spec.dumps()) == spec
    words = str(guardgen.explain(guardgen.compile(spec).f, [inference_tensor()]))
    assert f"dispatch keys {KEYS:#x}" in words
