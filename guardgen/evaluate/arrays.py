"""The meaning of the array checks."""

import operator
import sys
from collections.abc import Callable
from typing import Any

from guardgen.evaluate.claims import Claim
from guardgen.evaluate.frameworks import check_stored, stored_tensor
from guardgen.evaluate.scope import Scope, Subject
from guardgen.evaluate.sizes import match_sizes
from guardgen.runtime import distributed
from guardgen.runtime.parts import derives
from guardgen.runtime.tensors import StoredTensor, dispatch_keys, plain_tensor
from guardgen.spec import arrays
from guardgen.spec.checks import Check


def check_array(scope: Scope, subject: Subject, check: arrays.ArrayCheck, subclasses: bool) -> None:
    """With `subclasses`, a check beside this one decides which of them are welcome."""
    claim = Claim(subject.source, check)
    array: Any
    check_field: Callable[[Scope, Claim, Any, Check], None]
    if check.is_distributed:
        return _check_distributed(scope, subject, check, subclasses)
    if isinstance(check, arrays.Paddle | arrays.MindSpore):
        array, check_field = stored_tensor(claim, subject.value, check, subclasses), check_stored
    elif isinstance(check, arrays.Numpy):
        array, check_field = _ndarray(claim, subject.value, subclasses), _check_numpy
    elif isinstance(check, arrays.Torch):
        array, check_field = _tensor(claim, subject.value, subclasses), _check_torch
        flaw = _flaw(array, check.asks_for_meta)
        claim.require(not flaw, flaw)
    else:
        array = scope.attribute(subject, "shape"), scope.attribute(subject, "dtype")
        check_field = _check_any
    for field in check.fields:
        with Claim(subject.source, field) as claim:
            check_field(scope, claim, array, field)


def _check_distributed(
    scope: Scope, subject: Subject, check: arrays.ArrayCheck, subclasses: bool
) -> None:
    def ask(part: str, *args: Any) -> Any:
        return getattr(distributed, f"{check.key}_{part}")(subject.value, *args)

    local, shape, requires_grad = ask("parts", subclasses)
    shard = Subject(subject.source, local)
    check_array(scope, shard, check.of_the_shard(), subclasses=False)
    for field in check.fields:
        with Claim(subject.source, field) as claim:
            match field:
                case arrays.Shape():
                    match_sizes(scope, claim, field, shape, int)
                case arrays.Strides():
                    check_array(scope, shard, check.of_the_shard(field), subclasses=False)
                case arrays.RequiresGrad(expected):
                    claim.require(requires_grad is expected, requires_grad)
                case arrays.Mesh() | arrays.Placements():
                    actual = ask(field.key)
                    claim.require(actual == str(field), actual)


def _ndarray(claim: Claim, value: Any, subclasses: bool) -> Any:
    kind = type(value)
    claim.require(derives(kind, "numpy", "ndarray"), kind)
    ndarray = sys.modules["numpy"].ndarray
    claim.require(subclasses or kind is ndarray, kind)
    return ndarray.view(value, ndarray)


def _tensor(claim: Claim, value: Any, subclasses: bool) -> Any:
    kind = type(value)
    claim.require(derives(kind, "torch", "Tensor"), kind)
    torch = sys.modules["torch"]
    claim.require(subclasses or kind is torch.Tensor or kind is torch.nn.Parameter, kind)
    plain_tensor(value)  # refuses a tensor that only wraps others
    return StoredTensor(value)  # which no instance attribute or function mode can answer for


def _flaw(tensor: Any, meta: bool) -> str | None:
    """Why a kernel could not read the tensor's elements from its memory, if it could not."""
    if tensor.is_nested:
        return "a nested tensor"
    if tensor.is_conj() or tensor.is_neg():
        return "a lazily conjugated or negated view"
    try:
        address = tensor.const_data_ptr()
    except RuntimeError:
        return "a sparse, opaque or transformed tensor, without storage"
    if tensor.is_meta:
        return None if meta else "a meta tensor, which only `device: meta` admits"
    if tensor.numel() and address == tensor.storage_offset() * tensor.itemsize:
        return "a tensor whose memory is not allocated"
    return None


def _check_numpy(scope: Scope, claim: Claim, array: Any, field: Check) -> None:
    def elements(stride: int) -> int:
        whole = array.itemsize and stride % array.itemsize == 0
        claim.require(whole, f"a stride of {stride} bytes, with elements of {array.itemsize}")
        return int(stride // array.itemsize)

    match field:
        case arrays.Dtype(names):
            claim.require(array.dtype.isnative, f"{array.dtype.name} in swapped byte order")
            claim.require(array.dtype.name in names, array.dtype.name)
        case arrays.Shape():
            match_sizes(scope, claim, field, array.shape, int)
        case arrays.Strides():
            match_sizes(scope, claim, field, array.strides, elements)
        case arrays.Contiguous(expected):
            claim.require(array.flags.c_contiguous is expected, not expected)
        case arrays.Writeable(expected):
            claim.require(array.flags.writeable is expected, not expected)
        case arrays.Device():
            claim.require(field.kind == "cpu", "cpu")
        case arrays.Aligned(multiple):
            offset = array.ctypes.data % multiple
            claim.require(offset == 0, offset)


def _check_torch(scope: Scope, claim: Claim, tensor: Any, field: Check) -> None:
    match field:
        case arrays.Dtype(names):
            _check_dtype(claim, tensor.dtype, names)
        case arrays.Shape():
            match_sizes(scope, claim, field, tuple(tensor.shape), int)
        case arrays.Strides():
            match_sizes(scope, claim, field, tensor.stride(), int)
        case arrays.Contiguous(expected):
            claim.require(tensor.is_contiguous() is expected, not expected)
        case arrays.RequiresGrad(expected):
            claim.require(tensor.requires_grad is expected, not expected)
        case arrays.Device(kind, index):
            device = tensor.device
            claim.require(device.type == kind and index in (None, device.index), str(device))
        case arrays.Aligned(multiple):
            offset = tensor.const_data_ptr() % multiple
            claim.require(offset == 0, offset)
        case arrays.DispatchKeys(bits):
            actual = dispatch_keys(tensor)
            claim.require(actual == bits, actual)


def _check_any(scope: Scope, claim: Claim, array: Any, field: Check) -> None:
    shape, dtype = array
    match field:
        case arrays.Dtype(names):
            _check_dtype(claim, dtype, names)
        case arrays.Shape():
            match_sizes(scope, claim, field, shape, operator.index)


def _check_dtype(claim: Claim, dtype: Any, names: tuple[str, ...]) -> None:
    name = str(dtype).rpartition(".")[2]
    claim.require(name in names, name)
