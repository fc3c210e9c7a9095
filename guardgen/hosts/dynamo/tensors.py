"""From Dynamo's TENSOR_MATCH to a `torch` check."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.places import Place, access, parse
from guardgen.hosts.dynamo.recording import Call
from guardgen.spec import arrays, checks

_Key = torch._C.DispatchKey
_UNUSUAL = [
    getattr(_Key, name)
    for name in ("Python", "Conjugate", "Negative", "NestedTensor", "ZeroTensor", "Functionalize")
]


class TensorMatch(NamedTuple):
    """The leaf's expected values. None stands for a dynamic size or stride."""

    tensor: Any
    size: list[int | None]
    stride: list[int | None]
    keys: Any

    @classmethod
    def of(cls, leaf: Call) -> "TensorMatch | None":
        """None for another leaf, and for a tensor that a `torch` check does not admit."""
        given = leaf.arguments if leaf.name == "add_tensor_match_guard" else None
        if given is None or given.get("device_index_is_current"):
            return None
        tensor, keys = given["value"], given["dispatch_keys"]
        if given["pytype"] is not type(tensor) or keys != torch._C._dispatch_keys(tensor):
            return None
        if any(map(keys.has, _UNUSUAL)) or tensor.layout is not torch.strided:
            return None
        if not torch._C._has_storage(tensor) or not _has_data(tensor):
            return None
        if not len(given["sizes"]) == len(given["strides"]) == torch._C.TensorBase.dim(tensor):
            return None
        return cls(tensor, given["sizes"], given["strides"], keys)

    def require_type(self, place: Place, externs: Externs) -> None:
        place.require(checks.Type(externs.operand(type(self.tensor))))
        place.is_typed = True

    def require_fields(
        self, place: Place, symbols: Mapping[tuple[str, int], str], externs: Externs
    ) -> None:
        """`symbols` names the dynamic sizes and strides that conditions refer to.

        The check is stricter than the leaf, which takes a tensor whose storage was freed, and other
        dispatch keys if the thread's state makes them the same.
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
            arrays.DispatchKeys(self.keys.raw_repr()),
        )
        place.require(arrays.Torch(fields), exact=False)
        if type(tensor) in (torch.Tensor, torch.nn.Parameter):
            place.implied += self._as_attributes(externs)

    def _as_attributes(self, externs: Externs) -> list[checks.Check]:
        """What every tensor that the leaf accepts says of itself."""
        known = [(axis, n) for axis, n in enumerate(self.size) if n is not None]
        shape = [access(f"[{axis}]", (checks.Equals(parse(str(n))),)) for axis, n in known]
        return [
            access(".shape", (checks.Len(parse(str(len(self.size)))), *shape)),
            access(".dtype", (checks.Is(externs.operand(self.tensor.dtype)),)),
            access(".requires_grad", (checks.Is(parse(str(self.tensor.requires_grad))),)),
        ]


def _has_data(tensor: Any) -> bool:
    try:
        return tensor.is_meta or not tensor.numel() or bool(tensor.untyped_storage().data_ptr())
    except RuntimeError:
        return False
