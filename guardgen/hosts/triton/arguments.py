"""Guards under which Triton gives a call the same key, and finds the kernel's globals unchanged.

A guard may tell apart two values that Triton does not. That costs an entry, and is never wrong.
"""

import dataclasses
import enum
import inspect
import numbers
import sys
from bisect import bisect
from typing import Any

from triton._C.libtriton import native_specialize_impl as specialize
from triton.language import constexpr, dtype
from triton.runtime.jit import JITCallable

from guardgen.guards import Builder, Trace
from guardgen.guards.plain import is_plain
from guardgen.hosts.report import Untranslatable
from guardgen.spec import arrays, checks
from guardgen.spec.expression import Expression

# An int is an i64, i32, i64 or u64 as it lies between these limits, and beyond them an error.
_LIMITS = (-(2**63), -(2**31), 2**31, 2**63, 2**64)


def guard_parameter(
    trace: Trace, parameter: Any, specialization: tuple[Any, Any], backend: Any
) -> None:
    """`specialization` is Triton's for this value: its type, and what else is assumed, or None."""
    kind, assumed = specialization
    if kind == "constexpr" and (parameter.is_constexpr or trace.value != 1):
        guard_constant(trace)
    else:
        _guard_argument(trace, backend, is_specialized=assumed is not None)


def _guard_argument(trace: Trace, backend: Any, is_specialized: bool = True) -> None:
    value = trace.value
    if type(value) is int:
        _guard_int(trace, is_specialized)
    elif type(value) in (bool, float):
        trace.guard_type()
    elif value is None or isinstance(value, constexpr | JITCallable):
        guard_constant(trace)
    elif isinstance(value, tuple):
        for item in _items(trace):
            _guard_argument(item, backend)
    elif not _guard_tensor(trace, backend, is_specialized):
        # Descriptors, wrappers, subclasses, and tensors about which the back end has a say.
        answer = trace.builder.call(specialize, backend, trace, False, True, True)
        if not is_plain(answer.value):
            raise Untranslatable(f"`{trace.path}` is a {type(value).__name__}")
        answer.guard_equal()


def _guard_int(trace: Trace, is_specialized: bool) -> None:
    """Each question is a source of its own, so that ints of any class share one piece of code."""
    trace.guard_type()
    for question in ("n == 1", "n % 16 == 0") if is_specialized else ():
        guard_constant(trace.builder.operation(question, n=trace))
    place = bisect(_LIMITS, trace.value, 1, len(_LIMITS) - 1)
    least, limit = _LIMITS[place - 1 : place + 1]
    trace.builder.operation(f"{least} <= n < {limit}", n=trace).guard_truth()


def _guard_tensor(trace: Trace, backend: Any, is_specialized: bool) -> bool:
    """False unless it is a plain tensor that the `torch` check can say everything about."""
    torch, tensor = sys.modules.get("torch"), trace.value
    if not torch or type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        return False
    is_dense = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_meta)
    if not is_dense or tensor.is_conj() or tensor.is_neg():
        return False
    if tensor.numel() and not tensor.data_ptr():
        return False
    if is_specialized and not backend.supports_native_tensor_specialization:
        return False
    trace.check(arrays.Torch((arrays.Dtype((str(tensor.dtype).removeprefix("torch."),)),)))
    if is_specialized:
        guard_constant(trace.builder.operation("x.data_ptr() % 16 == 0", x=trace))
    return True


def guard_constant(trace: Trace) -> None:
    """A value that is itself in the key: a `constexpr` argument, a launch option, or the device."""
    value = trace.value
    if type(value) is bool:  # `is` would make other code for True than for False
        trace.check(checks.Equals(Expression.constant(value)))
    elif is_plain(value):
        trace.guard_equal()
    elif isinstance(value, tuple) or type(value) is list:
        for item in _items(trace):
            guard_constant(item)
    elif type(value) is dict:
        trace.guard_type()
        trace.guard_keys()
        for key in value:
            guard_constant(trace.item(key))
    elif type(value) in (constexpr, dtype):
        trace.guard_type()
        guard_constant(trace.attr("value" if type(value) is constexpr else "name"))
    elif isinstance(value, JITCallable):
        trace.guard_identity()
        guard_constant(trace.attr("hash"))
    elif isinstance(value, enum.Enum) or _is_hashed_by_identity(value):
        trace.guard_identity()
    elif isinstance(value, dtype | numbers.Number) or _is_frozen_dataclass(value):
        trace.guard_equal()
    else:
        raise Untranslatable(f"`{trace.path}` is a {type(value).__name__}, which may change")


def guard_globals(builder: Builder, kernel: Any) -> None:
    """`run` raises if a global differs from the copy that the kernel was compiled with."""
    for (name, _), (copy, namespace) in kernel.used_global_vals.items():
        now = builder.constant(namespace, "G").item(name)
        if is_plain(now.value.value if type(now.value) is constexpr else now.value):
            guard_constant(now)
        else:
            builder.operation("now != copy", now=now, copy=copy).guard_truth()


def _items(trace: Trace) -> list[Trace]:
    trace.guard_type()
    trace.guard_length()
    return [trace.item(index) for index in range(len(trace.value))]


def _is_hashed_by_identity(value: Any) -> bool:
    return inspect.getattr_static(type(value), "__hash__") is object.__hash__


def _is_frozen_dataclass(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and bool(value.__dataclass_params__.frozen)  # type: ignore[union-attr]
