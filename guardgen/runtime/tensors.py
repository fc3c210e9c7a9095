"""Reading a torch tensor's metadata without running a subclass's code.

Dynamo would run these on a fake tensor. Those that must see the real one step out of its sight.
"""

import functools
import sys
from typing import Any

from guardgen.runtime.words import type_name


def stored_value(tensor: Any, member: Any, *args: Any) -> Any:
    torch = sys.modules["torch"]
    if torch.compiler.is_dynamo_compiling():
        return torch.compiler.disable(stored_value)(tensor, member, *args)
    with torch._C.DisableTorchFunction():
        return member(tensor, *args) if callable(member) else member.__get__(tensor)


class StoredTensor:
    """Answers as torch's own base class would for the tensor, without `__torch_function__`."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def __getattr__(self, name: str) -> Any:
        member = getattr(sys.modules["torch"]._C.TensorBase, name)
        if callable(member):
            return functools.partial(stored_value, self.tensor, member)
        return stored_value(self.tensor, member)


def plain_tensor(value: Any) -> Any:
    """Something that reports the metadata stored in a tensor of any subclass."""
    torch = sys.modules.get("torch")
    kind = type(value)
    if torch is None or not issubclass(kind, torch.Tensor):
        raise TypeError("not a torch tensor")
    if torch.compiler.is_dynamo_compiling():
        return torch.compiler.disable(plain_tensor)(value)
    is_plain = kind is torch.Tensor or kind is torch.nn.Parameter
    if is_plain and not any(map(callable, vars(value).values())):  # which could hide a method
        return value
    return StoredTensor(value)


def behind(plain: Any) -> Any:
    """The tensor that `plain_tensor` was given."""
    return plain.tensor if type(plain) is StoredTensor else plain


def is_stand_in(tensor: Any) -> bool:
    """Whether a tracer or a transform has put this tensor in the place of a real one."""
    if StoredTensor(tensor)._python_dispatch:
        wrappers = ("fake_tensor.FakeTensor", "functional_tensor.FunctionalTensor")
        names = (f"{kind.__module__}.{kind.__name__}" for kind in type(tensor).__mro__)
        return any(name.removeprefix("torch._subclasses.") in wrappers for name in names)
    return is_native_stand_in(tensor) or bool(StoredTensor(tensor)._has_symbolic_sizes_strides)


def is_native_stand_in(tensor: Any) -> bool:
    """One of those that have the class of a real tensor."""
    torch = sys.modules["torch"]
    if torch.compiler.is_dynamo_compiling():
        return bool(torch.compiler.disable(is_native_stand_in)(tensor))
    return bool(
        torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or torch._C._functorch.is_legacy_batchedtensor(tensor)
        or torch._is_functional_tensor(tensor)
        or (hasattr(torch._C, "_is_fake_tensor") and torch._C._is_fake_tensor(tensor))
    )


def tensor_flaw(tensor: Any, needs_data: bool) -> str | None:
    """Why a kernel could not read the tensor's elements from its memory, if it could not."""
    compiler, stored = sys.modules["torch"].compiler, StoredTensor(tensor)
    if compiler.is_dynamo_compiling():
        flaw: str | None = compiler.disable(tensor_flaw)(tensor, needs_data)
        return flaw
    if is_stand_in(tensor):
        return "a stand-in for a tensor, which only `traced: true` admits"
    if stored._python_dispatch:
        return "a tensor with __torch_dispatch__, which has no data of its own to check"
    if stored.is_nested:
        return "a nested tensor"
    if stored.is_neg():
        return "a lazily conjugated or negated view"
    try:
        address = sys.modules["torch"]._C._data_address(tensor)
    except RuntimeError:
        return "a sparse or opaque tensor, without storage"
    if address or not needs_data:
        return None
    if stored.is_meta:
        return "a meta tensor, which only `device: meta` admits"
    return "a tensor whose memory is not allocated" if stored.numel() else None


def tensor_words(value: Any) -> str:
    """What a value is, that a `torch` check did not admit."""
    torch, kind = sys.modules["torch"], type(value)
    if not issubclass(kind, torch.Tensor):
        return type_name(kind)
    if StoredTensor(value).is_conj():
        return "a lazily conjugated or negated view"
    return tensor_flaw(value, True) or f"the subclass {type_name(kind)}"


def dense_test(torch: Any) -> Any:
    """Makes the test that a tensor of a plain type has no flaw."""
    address, is_neg = torch._C._data_address, torch.Tensor.is_neg

    def needs_no_memory(tensor: Any, needs_data: bool) -> bool:
        """The usual cases, which `tensor_flaw` would take microseconds over."""
        if tensor._has_symbolic_sizes_strides or is_native_stand_in(tensor):
            return False
        return not needs_data or (0 in tensor.shape and not tensor.is_meta)

    def is_dense(tensor: Any, needs_data: bool = True) -> bool:
        try:
            is_odd = tensor.is_nested or tensor._python_dispatch or is_neg(tensor)
            if not is_odd and (address(tensor) or needs_no_memory(tensor, needs_data)):
                return True
        except RuntimeError:  # it has no storage
            return False
        return not tensor_flaw(tensor, needs_data)

    return is_dense


def is_dense_subclass(plain: Any, needs_data: bool = True) -> bool:
    """The same test, for what `plain_tensor` gave."""
    native, tensor = sys.modules["torch"]._C, behind(plain)
    is_odd = plain.is_nested or plain._python_dispatch or plain.is_neg()
    if not is_odd and native._has_storage(tensor) and native._data_address(tensor):
        return True
    return not tensor_flaw(tensor, needs_data)


def reporter(torch: Any) -> Any:
    """Makes the function that gives what `traced: true` reads from, or None for a miss."""
    is_dense, is_compiling = dense_test(torch), torch.compiler.is_dynamo_compiling
    base, parameter = torch.Tensor, torch.nn.Parameter

    def reported(tensor: Any, subclasses: bool = False, needs_data: bool = True) -> Any:
        is_plain = type(tensor) is base or type(tensor) is parameter
        if is_compiling():  # which shows the real tensor's type, and cannot look at memory
            if not (is_plain or subclasses) or has_dispatch(type(tensor), base):
                return None
        elif is_plain and is_dense(tensor, needs_data):
            return plain_tensor(tensor) if tensor.__dict__ else tensor
        elif not is_stand_in(tensor):
            is_good = subclasses and not tensor_flaw(tensor, needs_data)
            return plain_tensor(tensor) if is_good else None
        if tensor.layout != torch.strided or tensor.is_nested or (needs_data and tensor.is_meta):
            return None
        is_negated = tensor.resolve_neg() is not tensor if is_compiling() else tensor.is_neg()
        return None if is_negated else tensor

    return reported


def reports_conjugated(plain: Any) -> bool:
    """In a way that Dynamo can trace."""
    if not plain.dtype.is_complex:
        return False
    if sys.modules["torch"].compiler.is_dynamo_compiling():
        return plain.resolve_conj() is not plain
    return bool(plain.is_conj())


def has_dispatch(kind: Any, base: Any) -> bool:
    return kind is not base and kind.__torch_dispatch__ is not base.__torch_dispatch__


def tensor_address(plain: Any) -> int:
    """As `const_data_ptr`, which older releases lack. `data_ptr` would copy a lazy clone."""
    start = sys.modules["torch"]._C._data_address(behind(plain))
    address: int = start + plain.storage_offset() * plain.itemsize
    return address if all(plain.shape) else 0


def reported_address(plain: Any) -> int:
    """A stand-in's storage counts as starting at 0."""
    torch, tensor = sys.modules["torch"], behind(plain)
    has_memory = not torch.compiler.is_dynamo_compiling() and torch._C._has_storage(tensor)
    if has_memory and torch._C._data_address(tensor):
        return tensor_address(plain)
    offset: int = plain.storage_offset() * plain.itemsize
    return offset if 0 not in plain.shape else 0


def dispatch_keys(plain: Any) -> int:
    """The bits of the dispatch key set of what `plain_tensor` gave."""
    bits: int = sys.modules["torch"]._C._dispatch_keys(behind(plain)).raw_repr()
    return bits
