"""Reading a torch tensor's metadata without running a subclass's code."""

import sys
from typing import Any

from guardgen.runtime.words import type_name


class StoredTensor:
    """Answers as torch's own base class would for the tensor, without `__torch_function__`."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def __getattr__(self, name: str) -> Any:
        native = sys.modules["torch"]._C
        member = getattr(native.TensorBase, name)
        is_method = callable(member)

        def read(*args: Any) -> Any:
            with native.DisableTorchFunction():
                return member(self.tensor, *args) if is_method else member.__get__(self.tensor)

        return read if is_method else read()


def plain_tensor(value: Any) -> Any:
    """Something that reports the metadata stored in a tensor of any subclass."""
    torch = sys.modules.get("torch")
    kind = type(value)
    if torch is None or not issubclass(kind, torch.Tensor):
        raise TypeError("not a torch tensor")
    is_plain = kind is torch.Tensor or kind is torch.nn.Parameter
    if is_plain and not any(map(callable, vars(value).values())):  # which could hide a method
        return value
    stored = StoredTensor(value)
    if stored._python_dispatch:
        raise TypeError("a tensor with __torch_dispatch__ has no data of its own to check")
    return stored


def behind(plain: Any) -> Any:
    """The tensor that `plain_tensor` was given."""
    return plain.tensor if type(plain) is StoredTensor else plain


def is_stand_in(tensor: Any) -> bool:
    """Whether a tracer or a transform has put this tensor in the place of a real one."""
    torch = sys.modules["torch"]
    if StoredTensor(tensor)._python_dispatch:
        wrappers = ("fake_tensor.FakeTensor", "functional_tensor.FunctionalTensor")
        names = (f"{kind.__module__}.{kind.__name__}" for kind in type(tensor).__mro__)
        return any(name.removeprefix("torch._subclasses.") in wrappers for name in names)
    return bool(
        torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or torch._C._functorch.is_legacy_batchedtensor(tensor)
        or torch._is_functional_tensor(tensor)
        or (hasattr(torch._C, "_is_fake_tensor") and torch._C._is_fake_tensor(tensor))
        or StoredTensor(tensor)._has_symbolic_sizes_strides
    )


def tensor_flaw(tensor: Any, needs_data: bool) -> str | None:
    """Why a kernel could not read the tensor's elements from its memory, if it could not."""
    stored = StoredTensor(tensor)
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

    def is_dense(tensor: Any, needs_data: bool = True) -> bool:
        if tensor.is_nested or tensor._python_dispatch or is_neg(tensor):
            return False
        try:
            return address(tensor) != 0 or not tensor_flaw(tensor, needs_data)
        except RuntimeError:  # it has no storage
            return False

    return is_dense


def is_dense_subclass(plain: Any, needs_data: bool = True) -> bool:
    """The same test, for what `plain_tensor` gave."""
    if plain.is_nested or plain._python_dispatch or plain.is_neg():
        return False
    native, tensor = sys.modules["torch"]._C, behind(plain)
    has_address = native._has_storage(tensor) and native._data_address(tensor) != 0
    return has_address or not tensor_flaw(tensor, needs_data)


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
            return plain_tensor(tensor) if subclasses else tensor
        elif not is_stand_in(tensor):
            is_good = subclasses and not tensor_flaw(tensor, needs_data)
            return plain_tensor(tensor) if is_good else None
        is_odd = tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg()
        return None if is_odd or (needs_data and tensor.is_meta) else tensor

    return reported


def has_dispatch(kind: Any, base: Any) -> bool:
    return kind is not base and kind.__torch_dispatch__ is not base.__torch_dispatch__


def tensor_address(plain: Any) -> int:
    """As `const_data_ptr`, which older releases lack. `data_ptr` would copy a lazy clone."""
    start = sys.modules["torch"]._C._data_address(behind(plain))
    address: int = start + plain.storage_offset() * plain.itemsize
    return address if all(plain.shape) else 0


def reported_address(plain: Any) -> int:
    """A stand-in's storage counts as starting at 0."""
    if sys.modules["torch"].compiler.is_dynamo_compiling() or is_stand_in(behind(plain)):
        offset: int = plain.storage_offset() * plain.itemsize
        return offset
    return tensor_address(StoredTensor(behind(plain)))


def dispatch_keys(plain: Any) -> int:
    """The bits of the dispatch key set of what `plain_tensor` gave."""
    bits: int = sys.modules["torch"]._C._dispatch_keys(behind(plain)).raw_repr()
    return bits
