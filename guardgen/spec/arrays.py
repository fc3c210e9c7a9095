"""The array checks and their fields. A class's docstring says when it holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from guardgen.spec.checks import Check, FlagCheck, IsInstance, NamesCheck, SizesCheck, Type


class Dtype(NamesCheck):
    """The dtype has one of these names, and native byte order."""

    key = "dtype"


class Shape(SizesCheck):
    """The dimensions have these sizes."""

    key = "shape"


class Strides(SizesCheck):
    """The dimensions have these strides, in whole elements."""

    key = "strides"


class Contiguous(FlagCheck):
    """Whether the array is contiguous in row-major order."""

    key = "contiguous"


class Writeable(FlagCheck):
    """Whether the elements may be assigned to."""

    key = "writeable"


class RequiresGrad(FlagCheck):
    """Whether autograd tracks the tensor."""

    key = "requires_grad"


@dataclass(frozen=True)
class Device(Check):
    """The data is on this device: `cpu`, `cuda:0`, or `cuda` for any index."""

    key = "device"
    kind: str
    index: int | None = None

    def __str__(self) -> str:
        return self.kind if self.index is None else f"{self.kind}:{self.index}"


@dataclass(frozen=True)
class Aligned(Check):
    """The address of the data is a multiple of this."""

    key = "aligned"
    multiple: int


class Allocated(FlagCheck):
    """Whether the tensor has memory for its elements. Only `false` admits one that has none."""

    key = "allocated"


@dataclass(frozen=True)
class Mesh(Check):
    """The tensor is distributed over these ranks, in nested lists of the mesh's shape."""

    key = "mesh"
    ranks: tuple[Any, ...]

    def __str__(self) -> str:
        return _listed(self.ranks)


@dataclass(frozen=True)
class Placements(Check):
    """The tensor is `replicate`, `shard(dim)` or `partial(sum)` along each axis of its mesh."""

    key = "placements"
    names: tuple[str, ...]

    def __str__(self) -> str:
        return _listed(self.names)


def _listed(items: Any) -> str:
    return f"[{', '.join(map(_listed, items))}]" if isinstance(items, tuple) else str(items)


_OF_TENSORS = (Dtype, Shape, Strides, Contiguous, Device, RequiresGrad, Aligned)


@dataclass(frozen=True)
class DispatchKeys(Check):
    """The tensor's own dispatch key set has exactly these bits."""

    key = "dispatch_keys"
    bits: int


@dataclass(frozen=True)
class ArrayCheck(Check):
    """The value is an array of one library, and the fields match."""

    allowed: ClassVar[tuple[type[Check], ...]]
    fields: tuple[Check, ...]

    def nested(self) -> tuple[Check, ...]:
        return self.fields

    @property
    def asks_for_unallocated(self) -> bool:
        return Allocated(False) in self.fields

    @property
    def asks_for_data(self) -> bool:
        """Beside `asks_for_unallocated`, this makes a check that nothing passes."""
        needs_data = any(isinstance(field, Device | Aligned) for field in self.fields)
        return needs_data or Allocated(True) in self.fields or not self.asks_for_unallocated

    @property
    def is_distributed(self) -> bool:
        return any(isinstance(field, Mesh | Placements) for field in self.fields)

    def of_the_shard(self, *strides: Strides) -> ArrayCheck:
        """What a distributed tensor's shard must pass. Strides may have to wait for symbols."""
        others = (Shape, RequiresGrad, Mesh, Placements, Strides)
        fields = (field for field in self.fields if not isinstance(field, others))
        return replace(self, fields=(*fields, *strides))


class Numpy(ArrayCheck):
    """The value is a NumPy array, and these fields match."""

    key = "numpy"
    allowed = (Dtype, Shape, Strides, Contiguous, Writeable, Device, Aligned)


class Torch(ArrayCheck):
    """The value is a dense torch tensor, and these fields match."""

    key = "torch"
    allowed = (*_OF_TENSORS, DispatchKeys, Mesh, Placements)

    @property
    def asks_for_meta(self) -> bool:
        """Whether `device: meta` admits a tensor without data."""
        return Device("meta") in self.fields


class Paddle(ArrayCheck):
    """The value is a dense Paddle tensor, and these fields match."""

    key = "paddle"
    allowed = (*_OF_TENSORS, Allocated, Mesh, Placements)


class MindSpore(ArrayCheck):
    """The value is a MindSpore tensor, and these fields match."""

    key = "mindspore"
    allowed = (*_OF_TENSORS, Allocated)


class Array(ArrayCheck):
    """The value has a `shape` and a `dtype`, and these fields match."""

    key = "array"
    allowed = (Dtype, Shape)


ARRAY_CHECKS: tuple[type[ArrayCheck], ...] = (Numpy, Torch, Paddle, MindSpore, Array)


def admits_subclasses(beside: tuple[Check, ...]) -> bool:
    """Whether the checks beside an array check take over the question of its type."""
    return any(isinstance(check, Type | IsInstance) for check in beside)
