"""The array checks and their fields. A class's docstring says when it holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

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


class Numpy(ArrayCheck):
    """The value is a NumPy array, and these fields match."""

    key = "numpy"
    allowed = (Dtype, Shape, Strides, Contiguous, Device, Aligned)


class Torch(ArrayCheck):
    """The value is a dense torch tensor, and these fields match."""

    key = "torch"
    allowed = (Dtype, Shape, Strides, Contiguous, Device, RequiresGrad, Aligned, DispatchKeys)

    @property
    def asks_for_meta(self) -> bool:
        """Whether `device: meta` admits a tensor without data."""
        return Device("meta") in self.fields


class Array(ArrayCheck):
    """The value has a `shape` and a `dtype`, and these fields match."""

    key = "array"
    allowed = (Dtype, Shape)


ARRAY_CHECKS: tuple[type[ArrayCheck], ...] = (Numpy, Torch, Array)


def admits_subclasses(beside: tuple[Check, ...]) -> bool:
    """Whether the checks beside an array check take over the question of its type."""
    return any(isinstance(check, Type | IsInstance) for check in beside)
