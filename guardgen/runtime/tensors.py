"""Reading a torch tensor's metadata without running a subclass's code."""

import sys
from typing import Any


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


def is_empty(tensor: Any) -> bool:
    """Whether a tensor needs no memory. A meta tensor does not count."""
    return not (all(tensor.shape) or tensor.is_meta)


def dispatch_keys(plain: Any) -> int:
    """The bits of the dispatch key set of what `plain_tensor` gave."""
    tensor = plain.tensor if type(plain) is StoredTensor else plain
    bits: int = sys.modules["torch"]._C._dispatch_keys(tensor).raw_repr()
    return bits
