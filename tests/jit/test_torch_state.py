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


def test_a_tensors_history_is_seen_where_it_is_read():
    leaf = torch.ones(2, requires_grad=True)
    with torch.inference_mode():
        inferred = torch.ones(2)
    for fn in (lambda x: x.is_leaf, lambda x: type(x.grad_fn), lambda x: x.is_inference()):
        kernel = specialised(fn, baking)
        for x in (leaf, leaf * 2, leaf + 2, torch.ones(2), inferred):
            assert kernel(x) == fn(x)
        assert not compiles(kernel, leaf * 3)


def test_inference_mode_is_told_from_no_grad():
    kernel = specialised(lambda: torch.is_inference_mode_enabled(), baking)
    with torch.no_grad():
        assert not kernel()
    with torch.inference_mode():
        assert kernel()


def test_a_librarys_model_can_be_the_function():
    model, x = torch.nn.Sequential(torch.nn.Linear(2, 2)), torch.ones(2)
    for fn in (model, model.forward):
        kernel = specialised(fn, baking)
        kernel(x)
        assert not compiles(kernel, x)
        model.append(torch.nn.Tanh())
        assert torch.equal(kernel(x), model(x))
