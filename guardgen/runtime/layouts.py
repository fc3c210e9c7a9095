"""Where an array's elements lie."""

import operator
from typing import Any


def as_sizes(shape: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, shape))


def in_elements(strides: Any, itemsize: int) -> tuple[Any, ...]:
    """Strides in bytes as strides in elements. One that is not whole becomes words that say so."""
    return tuple(
        stride // itemsize
        if itemsize and stride % itemsize == 0
        else f"a stride of {stride} bytes, with elements of {itemsize}"
        for stride in strides
    )


def is_packed(shape: Any, strides: Any, axes: Any) -> bool:
    """Whether the elements lie without gaps, with the first of these axes changing fastest."""
    expected = 1
    for axis in axes:
        if shape[axis] != 1 and strides[axis] != expected:
            return False
        expected *= shape[axis]
    return True


def is_row_major(shape: Any, strides: Any) -> bool:
    return is_packed(shape, strides, range(len(shape) - 1, -1, -1)) or 0 in shape


def is_fortran(shape: Any, strides: Any) -> bool:
    return is_packed(shape, strides, range(len(shape))) or 0 in shape


def is_channels_last(shape: Any, strides: Any) -> bool:
    """As torch has it for 4 and for 5 dimensions."""
    rank = len(shape)
    return rank in (4, 5) and is_packed(shape, strides, (1, *range(rank - 1, 1, -1), 0))


def jax_strides(array: Any) -> tuple[int, ...]:
    layout, shape = array.format.layout, array.shape
    if layout.tiling:
        raise ValueError("a tiled array has no strides")
    strides, stride = [0] * len(shape), 1
    for axis in reversed(layout.major_to_minor):
        strides[axis] = stride
        stride *= shape[axis]
    return tuple(strides)


def jax_device(array: Any) -> str:
    """Where the data is, which for an array that has been offloaded is not its device."""
    (device,) = array.sharding.device_set
    if device.platform == "cpu" or "host" in (array.sharding.memory_kind or ""):
        return "cpu"
    kind = "cuda" if device.platform == "gpu" else device.platform
    return f"{kind}:{device.local_hardware_id}"
