"""torch's tensors, parameters and modules."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from guardgen.evaluate.arrays import check_array
from guardgen.evaluate.claims import Claim, miss_of
from guardgen.evaluate.scope import Scope, Subject
from guardgen.jit.builder import Trace
from guardgen.jit.policy import TRUSTING
from guardgen.jit.registry import register
from guardgen.jit.rules.containers import guard_items
from guardgen.jit.rules.layers import guard_tables
from guardgen.jit.rules.numpy import sizes
from guardgen.jit.rules.objects import guard_attributes, guard_class_of, guard_instance
from guardgen.jit.rules.origin import is_followed_class
from guardgen.jit.rules.reads import COMPUTED
from guardgen.spec import arrays

_OF_HISTORY = ("is_leaf", "retains_grad", "grad_fn", "is_inference")
_OF_STORAGE = ("storage_offset", "_base", "_is_view", "is_shared", "is_pinned")
_OF_ADDRESSES = ("data_ptr", "is_set_to")


@register("torch.Tensor")
def guard_tensor(trace: Trace) -> None:
    torch, tensor = _torch(), trace.value
    if not trace.visit(trace.policy.arrays):
        return
    guard_modes(trace)
    guard_class_of(trace)
    if vars(tensor) or type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        guard_attributes(trace)
    else:
        trace.builder.deduction.when(COMPUTED, lambda: guard_attributes(trace))
    trace.check(_metadata(trace))
    guard_autograd(trace)
    if trace.policy.objects:
        trace.builder.deduction.when(_OF_STORAGE, lambda: trace.apply(_storage).guard_equal())
        trace.builder.deduction.when(_OF_ADDRESSES, lambda: trace.attr("data_ptr").call().guard())
    if trace.policy.contents:
        trace.apply(_contents).guard_equal()


def _metadata(trace: Trace) -> arrays.Torch:
    tensor = trace.value
    if miss_of(_check_dense, trace) or tensor.is_quantized:
        raise trace.refusal(
            "it is sparse, nested, quantized, lazily conjugated or without memory of its own"
        )
    return arrays.Torch(
        (
            arrays.Dtype((str(tensor.dtype).removeprefix("torch."),)),
            arrays.Shape(sizes(tensor.shape)),
            arrays.Strides(sizes(tensor.stride())),
            arrays.Device(tensor.device.type, tensor.device.index),
            arrays.RequiresGrad(tensor.requires_grad),
        )
    )


def _check_dense(trace: Trace) -> None:
    check = arrays.Torch((arrays.Device(trace.value.device.type),))
    with Claim(trace.source.tree, check):
        check_array(Scope({}), Subject(trace.source.tree, trace.value), check, subclasses=True)


def guard_autograd(trace: Trace) -> None:
    when = trace.builder.deduction.when
    when("grad", lambda: _guard_gradient(trace))
    when(("grad", "backward"), lambda: trace.attr("_backward_hooks").guard())
    when(_OF_HISTORY, lambda: trace.apply(_history).guard_equal())


def _storage(tensor: Any) -> tuple[object, ...]:
    base = None if tensor._base is None else tuple(tensor._base.shape)
    return tensor.storage_offset(), base, tensor.is_shared(), tensor.is_pinned()


def _history(tensor: Any) -> tuple[object, ...]:
    maker = type(tensor.grad_fn).__name__
    return tensor.is_leaf, tensor.retains_grad, tensor.is_inference(), maker


def _contents(tensor: Any) -> bytes:
    flat = tensor.detach().cpu().reshape(-1).clone(memory_format=_torch().contiguous_format)
    return bytes(flat.view(_torch().uint8).tolist())


def _torch() -> Any:
    return sys.modules["torch"]


def guard_modes(trace: Trace) -> None:
    """The settings that decide the dtype, the device and the history of a new tensor."""
    torch, call = _torch(), trace.builder.call
    if not trace.builder.constant(torch._C, "torch_state").is_new():
        return
    call(torch.is_grad_enabled).guard_identity()
    call(torch.get_default_dtype).guard_identity()
    is_casting = call(torch._C._is_any_autocast_enabled)
    is_casting.guard_identity()
    for device in ("cpu", "cuda", "xpu") if is_casting.value else ():
        call(torch.is_autocast_enabled, device).guard_identity()
        call(torch.get_autocast_dtype, device).guard_identity()
    if _guard_stack(trace, torch._C._len_torch_function_stack, torch._C._get_function_stack_at):
        call(torch.get_default_device).guard_equal()  # which a function mode sets
    _guard_stack(trace, torch._C._len_torch_dispatch_stack, torch._C._get_dispatch_stack_at)


def _guard_stack(trace: Trace, length: Callable[[], int], mode_at: Callable[[int], Any]) -> bool:
    """The modes that intercept every operation. False if there are none."""
    count = trace.builder.call(length)
    count.guard_equal()
    for place in range(count.value):
        mode = trace.builder.call(mode_at, place)
        mode.guard_type()
        if is_followed_class(trace, type(mode.value)):
            mode.under(TRUSTING.but(objects=False)).guard()
    return bool(count.value)


def _guard_gradient(trace: Trace) -> None:
    """Reading it from a tensor that keeps none draws a warning."""
    for name in ("is_leaf", "retains_grad"):
        trace.attr(name).guard_identity()
    if trace.value.is_leaf or trace.value.retains_grad:
        trace.attr("grad").guard()


@register("torch.nn.modules.module.Module")
def guard_module(trace: Trace) -> None:
    tables = [name for name in _tables() if name in vars(trace.value)]
    if not guard_instance(trace, skip=tables):
        return
    guard_tables(trace, tables, ("_parameters", "_buffers", "_modules"))
    guard_modes(trace)
    _guard_global_hooks(trace)


def _guard_global_hooks(trace: Trace) -> None:
    shared = trace.builder.constant(vars(_torch().nn.modules.module), "torch_hooks")
    if shared.is_new():
        for name in ("forward", "forward_pre", "backward", "backward_pre"):
            guard_items(shared.item(f"_global_{name}_hooks"))


@functools.cache
def _tables() -> tuple[str, ...]:
    """The dicts and sets that every module has: parameters, children and hooks."""
    members = vars(_torch().nn.Module()).items()
    return tuple(name for name, value in members if isinstance(value, dict | set))


@register("torch.Size")
def guard_size(trace: Trace) -> None:
    trace.guard_type()
    trace.apply(tuple).at(trace.path).guard()


@register("torch.backends.cuda.cuBLASModule")
def guard_flags(trace: Trace) -> None:
    """Its `__getattr__` asks torch for each."""

    def guard_flag(name: str) -> None:
        if name.startswith(("allow_", "fp32_")) and hasattr(trace.value, name):
            trace.attr(name).guard()

    if trace.visit(pin=True):
        trace.builder.deduction.watch(guard_flag)


register("torch.device")(Trace.guard_equal)
register(
    *("torch.dtype", "torch.layout", "torch.memory_format", "torch.qscheme"),
    *("torch._ops.OpOverloadPacket", "torch._ops.OperatorBase", "torch._ops._OpNamespace"),
)(Trace.guard_identity)
