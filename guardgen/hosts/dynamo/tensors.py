"""From Dynamo's TENSOR_MATCH to a `torch` check."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.hosts.dynamo.recording import Call
from guardgen.spec import arrays, checks

_Key = torch._C.DispatchKey
_UNUSUAL = (_Key.Python, _Key.Conjugate, _Key.Negative, _Key.NestedTensor, _Key.ZeroTensor)
_SOMETIMES_MASKED = (_Key.Python, _Key.PythonTLSSnapshot, _Key.PythonDispatcher)


class TensorMatch(NamedTuple):
    """The leaf's expected values. None stands for a dynamic size or stride."""

    tensor: Any
    size: list[int | None]
    stride: list[int | None]
    keys: int

    @classmethod
    def of(cls, leaf: Call) -> "TensorMatch | None":
        """None for another leaf, and for a tensor that a `torch` check does not admit."""
        if leaf.name != "add_tensor_match_guard":
            return None
        tensor, size, stride, *_, kind, keys = leaf.args
        if kind is not type(tensor) or keys != torch._C._dispatch_keys(tensor):
            return None
        if any(map(keys.has, _UNUSUAL)) or tensor.layout is not torch.strided:
            return None
        if any(map(torch._C._dispatch_tls_local_include_set().has, _SOMETIMES_MASKED)):
            return None
        if not torch._C._has_storage(tensor) or not _has_data(tensor):
            return None
        if not len(size) == len(stride) == torch._C.TensorBase.dim(tensor):
            return None
        return cls(tensor, size, stride, keys.raw_repr())

    def require_type(self, place: Place, externs: Externs) -> None:
        place.require(checks.Type(externs.operand(type(self.tensor))))
        place.is_typed = True

    def require_fields(self, place: Place, symbols: Mapping[tuple[str, int], str]) -> None:
        """`symbols` names the dynamic sizes and strides that conditions refer to.

        Dynamo compares dispatch keys as the thread's state modifies them. The same keys are enough
        while that state is the same, which the gate sees to, but other keys may do as well.
        """

        def sizes(part: str) -> tuple[checks.Size, ...]:
            known = enumerate(getattr(self, part))
            texts = (symbols.get((part, axis), "_") if n is None else str(n) for axis, n in known)
            return tuple(map(parse, texts))

        tensor, device = self.tensor, self.tensor.device
        fields = (
            arrays.Dtype((str(tensor.dtype).removeprefix("torch."),)),
            arrays.Shape(sizes("size")),
            arrays.Strides(sizes("stride")),
            arrays.Device(device.type, device.index),
            arrays.RequiresGrad(tensor.requires_grad),
        )
        place.require(arrays.Torch(fields))
        admits_meta = (arrays.Device("meta"),) if tensor.is_meta else ()
        place.require(arrays.Torch((*admits_meta, arrays.DispatchKeys(self.keys))), exact=False)


def _has_data(tensor: Any) -> bool:
    try:
        return tensor.is_meta or not tensor.numel() or bool(tensor.untyped_storage().data_ptr())
    except RuntimeError:
        return False
