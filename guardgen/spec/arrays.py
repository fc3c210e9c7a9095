"""The array checks and their fields. A class's docstring says when it holds."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, cast, get_args

from guardgen.libraries import LIBRARIES
from guardgen.libraries.library import Library
from guardgen.spec.checks import Check, FlagCheck, IsInstance, NamesCheck, SizesCheck, Type
from guardgen.spec.expression import Expression

if TYPE_CHECKING:
    from guardgen.spec.model import Frame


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


class Fortran(FlagCheck):
    """Whether the array is contiguous in column-major order."""

    key = "fortran"


class ChannelsLast(FlagCheck):
    """Whether the array has 4 or 5 dimensions, and is contiguous with the second one innermost."""

    key = "channels_last"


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


class Traced(FlagCheck):
    """Whether to admit the stand-ins of export, fake mode, `vmap` and `functionalize` too."""

    key = "traced"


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


@dataclass(frozen=True)
class DispatchKeys(Check):
    """The tensor's own dispatch key set has exactly these bits."""

    key = "dispatch_keys"
    bits: int


@dataclass(frozen=True)
class SameAs(Check):
    """A field is the same as that of another array of the library, as in `dtype: q.dtype`."""

    field: str
    source: Expression

    @property
    def key(self) -> str:  # type: ignore[override]
        return self.field

    def expressions(self) -> tuple[Expression, ...]:
        tree = ast.Attribute(self.source.tree, self.field, ast.Load())
        return (Expression.from_tree(tree, self.source.at),)

    def __str__(self) -> str:
        return self.expressions()[0].text


@dataclass(frozen=True)
class Disjoint(Check):
    """No two of this array and these others of the library overlap in memory."""

    key = "disjoint"
    sources: tuple[Expression, ...]

    def expressions(self) -> tuple[Expression, ...]:
        return self.sources


COMPARABLE: tuple[type[Check], ...] = (Dtype, Shape, Strides, Device)
"""The fields that may be given as another array's."""

Field = (
    Dtype | Shape | Strides | Contiguous | Fortran | ChannelsLast | Writeable | RequiresGrad
) | (Device | Aligned | Allocated | Traced | DispatchKeys | Mesh | Placements | Disjoint | SameAs)
"""Every field. Each `match` over these ends in `unhandled`, so mypy finds one that is left out."""


def unhandled(field: NoReturn) -> NoReturn:
    raise NotImplementedError(f"the array field {field!r} is not handled here")


@dataclass(frozen=True)
class ArrayCheck(Check):
    """The value is an array of one library, and the fields match."""

    library: ClassVar[Library]
    allowed: ClassVar[tuple[type[Check], ...]]
    fields: tuple[Check, ...]

    def __init_subclass__(cls, key: str) -> None:
        cls.key, cls.library = key, LIBRARIES[key]
        kinds = (kind for kind in get_args(Field) if kind is not SameAs)
        cls.allowed = tuple(kind for kind in kinds if kind.key in cls.library.fields)
        cls.__doc__ = f"The value is {cls.library.noun}, and these fields match."

    def __post_init__(self) -> None:
        for field in self.fields:
            if not isinstance(field, Field) or field.key not in self.library.fields:
                raise TypeError(f"`{self.key}` has no field {field!r}")

    def nested(self) -> tuple[Check, ...]:
        return self.fields

    def each_field(self) -> tuple[Field, ...]:
        return cast("tuple[Field, ...]", self.fields)

    @property
    def asks_for_unallocated(self) -> bool:
        return Allocated(False) in self.fields

    @property
    def asks_for_data(self) -> bool:
        """Beside `asks_for_unallocated`, this makes a check that nothing passes."""
        if not self.asks_for_unallocated:
            return Device("meta") not in self.fields
        return Allocated(True) in self.fields or any(
            field.key in (Device.key, Aligned.key) for field in self.fields
        )

    @property
    def is_traced(self) -> bool:
        return Traced(True) in self.fields

    @property
    def is_distributed(self) -> bool:
        return any(isinstance(field, Mesh | Placements) for field in self.fields)

    def of_the_shard(self) -> ArrayCheck:
        """What a distributed tensor's shard must pass first. The rest may need symbols."""
        others = (Shape, RequiresGrad, Mesh, Placements, Strides, SameAs, Disjoint)
        return replace(self, fields=tuple(f for f in self.fields if not isinstance(f, others)))


# A library needs a class of its own here only if other code names it.
class Numpy(ArrayCheck, key="numpy"): ...


class Torch(ArrayCheck, key="torch"): ...


class Paddle(ArrayCheck, key="paddle"): ...


class MindSpore(ArrayCheck, key="mindspore"): ...


class Array(ArrayCheck, key="array"): ...


def _check_for(key: str) -> type[ArrayCheck]:
    named = [kind for kind in ArrayCheck.__subclasses__() if kind.key == key]
    kind = named[0] if named else type(key.title(), (ArrayCheck,), {}, key=key)
    globals()[kind.__name__] = kind  # where pickle looks for it
    return kind


ARRAY_CHECKS: tuple[type[ArrayCheck], ...] = tuple(map(_check_for, LIBRARIES))


def admits_subclasses(beside: tuple[Check, ...]) -> bool:
    """Whether the checks beside an array check take over the question of its type."""
    return any(isinstance(check, Type | IsInstance) for check in beside)


def traced_frames(frames: Iterable[Frame]) -> tuple[str, ...]:
    """The names of those with `traced: true`."""
    return tuple(f.name for f in frames if any(type(c) is Traced and c.expected for c in f.checks))
