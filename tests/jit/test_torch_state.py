"""The state that torch keeps beside a tensor's metadata."""

import gc
import weakref

import torch
from specialising import baking, compiles, specialised


def test_a_new_attribute_or_gradient_is_seen():
    kernel = specialised(lambda x: (getattr(x, "tag", 0), x.grad is None), baking)
    x = torch.ones(2, requires_grad=True)
    assert kernel(x) == (0, True)
    x.tag = 2
    assert kernel(x) == (2, True)
    x.sum().backward()
    assert kernel(x) == (2, False)


def test_limits_are_guarded_by_value():
    kernel = specialised(lambda limits: limits.bits, baking)
    assert [kernel(torch.finfo(dtype)) for dtype in (torch.float32, torch.float16)] == [32, 16]
    assert not compiles(kernel, torch.finfo(torch.float32))


def test_torch_modes_are_seen():
    def describe():
        y = torch.ones(2, 2, requires_grad=True) @ torch.ones(2, 2)
        return y.dtype, y.device, y.requires_grad

    kernel = specialised(describe, baking)
    plain = kernel()
    casts = [torch.autocast("cpu", dtype) for dtype in (torch.bfloat16, torch.float16)]
    for mode in (torch.no_grad(), torch.device("meta"), *casts):
        with mode:
            assert kernel() == describe() != plain
    torch.set_default_dtype(torch.float64)
    try:
        assert kernel() == describe() != plain
    finally:
        torch.set_default_dtype(torch.float32)
    assert not compiles(kernel)


def test_a_guarded_gradient_is_not_kept_alive():
    kernel = specialised(lambda x: x.grad is None, baking)
    x = torch.ones(2, requires_grad=True)
    x.sum().backward()
    kernel(x)
    references = weakref.ref(x), weakref.ref(x.grad)
    del x
    gc.collect()
    assert [reference() for reference in references] == [None, None]
