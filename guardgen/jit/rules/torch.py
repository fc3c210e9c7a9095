"""torch's tensors, parameters and modules."""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

from guardgen.evaluate.arrays import check_array
from guardgen.evaluate.claims import Claim, miss_of
from guardgen.evaluate.scope import Scope, Subject
from guardgen.jit.builder import Trace
from guardgen.jit.policy import TRUSTING
from guardgen.jit.reading import facts
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import guard_attributes
from guardgen.jit.rules.containers import guard_items
from guardgen.jit.rules.memory import note_compared, note_passed
from guardgen.jit.rules.namespaces import home_of
from guardgen.jit.rules.numpy import sizes
from guardgen.jit.rules.objects import guard_class_of, guard_instance
from guardgen.spec import arrays

_ALIGNMENT = 16  # the bytes that compilers for tensors take an address to be a multiple of
_OF_HISTORY = ("is_leaf", "retains_grad", "grad_fn", "is_inference")
_OF_STORAGE = ("storage_offset", "_base", "_is_view", "is_shared", "is_pinned")
_OF_ADDRESSES = ("data_ptr", "is_set_to")


@register("torch.Tensor")
def guard_tensor(trace: Trace) -> None:
    tensor, policy, when = trace.value, trace.policy, trace.builder.deduction.when
    if miss_of(_check_dense, trace) or tensor.is_quantized:
        why = "it is sparse, nested, quantized, lazily conjugated or without memory of its own"
        return trace.guard_hidden(why)
    if not trace.visit(policy.baked):
        return
    guard_modes(trace)
    guard_class_of(trace)
    guard_attributes(trace)
    trace.check(_metadata(trace))
    guard_autograd(trace)
    if policy.objects:
        when(_OF_STORAGE, lambda: trace.apply(_storage).guard_equal())
        when(_OF_ADDRESSES, lambda: trace.attr("data_ptr").call().guard())
    if policy.contents:
        _guard_contents(trace)
    elif policy.baked:
        trace.on(facts.ELEMENTS, lambda _: _guard_contents(trace))
    if not policy.baked:
        note_passed(trace)
        if tensor.data_ptr() % _ALIGNMENT:
            trace.builder.operation(f"x.data_ptr() % {_ALIGNMENT} != 0", x=trace).guard_truth()


def _guard_contents(trace: Trace) -> None:
    if not trace.value.is_meta:
        note_compared(trace, trace.value.nbytes)
        trace.apply(_contents).guard_equal()


def _metadata(trace: Trace) -> arrays.Torch:
    tensor = trace.value
    is_aligned = not trace.policy.baked and tensor.data_ptr() % _ALIGNMENT == 0
    return arrays.Torch(
        (
            arrays.Dtype((str(tensor.dtype).removeprefix("torch."),)),
            arrays.Shape(sizes(tensor.shape)),
            arrays.Strides(sizes(tensor.stride())),
            arrays.Device(tensor.device.type, tensor.device.index),
            arrays.RequiresGrad(tensor.requires_grad),
            *[arrays.Aligned(_ALIGNMENT)] * is_aligned,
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
    return ctypes.string_at(flat.data_ptr(), flat.nbytes)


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
        if trace.builder.origins.is_followed_class(type(mode.value)):
            mode.under(TRUSTING.but(objects=False, whole=True)).guard()
    return bool(count.value)


def _guard_gradient(trace: Trace) -> None:
    """Reading it from a tensor that keeps none draws a warning."""
    for name in ("is_leaf", "retains_grad"):
        trace.attr(name).guard_identity()
    if trace.value.is_leaf or trace.value.retains_grad:
        trace.attr("grad").guard()


@register("torch.nn.modules.module.Module")
def guard_module(trace: Trace) -> None:
    if guard_instance(trace, private=_tables()):
        guard_modes(trace)
        trace.builder.deduction.if_unwatched(lambda: _guard_global_hooks(trace))


def _guard_global_hooks(trace: Trace) -> None:
    shared = vars(_torch().nn.modules.module)
    if trace.builder.deduction.is_new(_guard_global_hooks) and (home := home_of(trace, shared)):
        for name in ("forward", "forward_pre", "backward", "backward_pre"):
            guard_items(home.attr("__dict__").item(f"_global_{name}_hooks"))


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
        trace.on(facts.NAME, guard_flag)
        trace.builder.deduction.on(facts.UNKNOWN, facts.NAME, guard_flag)


register("torch.device")(Trace.guard_equal)
register(
    *("torch.dtype", "torch.layout", "torch.memory_format", "torch.qscheme"),
)(Trace.guard_identity)
