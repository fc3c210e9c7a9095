"""The state that torch keeps beside a tensor's metadata."""

import gc
import weakref

import pytest
import torch
from specialising import baking, compiles, specialised
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, init_device_mesh
from torch.overrides import TorchFunctionMode
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._python_dispatch import TorchDispatchMode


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


@pytest.mark.parametrize(
    "fn", [lambda x: x.storage_offset(), lambda x: x._base is None, lambda x: x.data_ptr()]
)
def test_a_tensors_memory_is_seen_only_where_it_is_read(fn):
    first, second = torch.ones(2), torch.ones(6)[4:]
    kernel, plain = specialised(fn, baking), specialised(lambda x: x.sum())
    assert kernel(first) == fn(first) != fn(second) == kernel(second)
    assert [compiles(plain, first), compiles(plain, second)] == [True, False]


def test_a_hook_on_a_tensor_is_seen():
    kernel = specialised(lambda x: torch.autograd.grad(x * 2, x)[0].item(), baking)
    x = torch.ones((), requires_grad=True)
    assert kernel(x) == 2
    x.register_hook(lambda grad: grad * 3)
    assert kernel(x) == 6


@pytest.mark.parametrize(
    ("fn", "owner", "flag"),
    [
        (lambda: torch.backends.cudnn.benchmark, torch.backends.cudnn, "benchmark"),
        (
            lambda: torch.backends.cuda.matmul.allow_fp16_accumulation,
            torch.backends.cuda.matmul,
            "allow_fp16_accumulation",
        ),
    ],
)
def test_a_back_ends_flag_is_seen(fn, owner, flag):
    kernel = specialised(fn, baking)
    before = kernel()
    setattr(owner, flag, not before)
    try:
        assert kernel() is not before
    finally:
        setattr(owner, flag, before)


@pytest.mark.parametrize(
    ("base", "hook"),
    [(TorchFunctionMode, "__torch_function__"), (TorchDispatchMode, "__torch_dispatch__")],
)
def test_a_mode_that_intercepts_operations_is_seen(base, hook):
    def scaled(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        return result * self.factor if "ones" in function.__name__ else result

    kernel, mode = (
        specialised(lambda: torch.ones(()).item(), baking),
        type("M", (base,), {hook: scaled})(),
    )
    assert kernel() == 1
    for mode.factor in (2, 3):
        with mode:
            assert kernel() == mode.factor


def test_a_patched_layer_is_seen(monkeypatch):
    kernel, layer = specialised(lambda layer, x: layer(x).item(), baking), torch.nn.ReLU()
    assert kernel(layer, torch.ones(())) == 1
    monkeypatch.setattr(torch.nn.ReLU, "forward", lambda self, x: -x)
    assert kernel(layer, torch.ones(())) == -1


@pytest.fixture
def mesh():
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    yield init_device_mesh("cpu", (2,))
    torch.distributed.destroy_process_group()


def test_distributed_tensors_are_told_apart(mesh):
    def samples():
        for placement in (Replicate(), Shard(0), Shard(1), Partial(), Partial("max")):
            for local in (torch.ones(2, 2), torch.ones(2, 4), torch.ones(2, 2).double()):
                yield DTensor.from_local(local, mesh, [placement], run_check=False)

    kernel = specialised(lambda x: x.shape)
    assert all(compiles(kernel, x) for x in samples())
    assert kernel.cache.warm()
    assert not any(compiles(kernel, x) for x in samples())
