"""Whether arrays overlap in memory, going by the bytes from the lowest element to the highest."""

import itertools
import sys
from typing import Any

from guardgen.runtime.tensors import behind, is_stand_in


def span_of(address: int, shape: Any, byte_strides: Any, itemsize: int) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(shape, byte_strides, strict=True)]
    below = sum([reach for reach in reaches if reach < 0])
    return address + below, address + sum(reaches) - below + itemsize


def spans_are_disjoint(spans: list[tuple[str, int, int]]) -> bool:
    """Each has a device, a start and an end."""
    return all(a[0] != b[0] or a[2] <= b[1] for a, b in itertools.pairwise(sorted(spans)))


def arrays_are_disjoint(*arrays: Any) -> bool:
    if all(a.flags.owndata for a in arrays) and len({*map(id, arrays)}) == len(arrays):
        return True  # without their addresses, which are slow to read
    filled = [a for a in arrays if a.nbytes]
    return spans_are_disjoint(
        [("", *span_of(a.ctypes.data, a.shape, a.strides, a.itemsize)) for a in filled]
    )


def tensors_are_disjoint(*plains: Any) -> bool:
    """Of what `plain_tensor` gave. Nothing says where a stand-in lies, so none is disjoint."""
    spans, storage_address = [], sys.modules["torch"]._C._data_address
    for plain in plains:
        tensor, base = behind(plain), sys.modules["torch"].Tensor
        if not (start := storage_address(tensor)):
            if is_stand_in(tensor):
                return False
        elif all(shape := plain.shape):
            is_proxy, size = plain is not tensor, plain.itemsize
            offset = plain.storage_offset() if is_proxy else base.storage_offset(tensor)
            strides = [size * s for s in (plain.stride() if is_proxy else base.stride(tensor))]
            spans.append((str(plain.device), *span_of(start + offset * size, shape, strides, size)))
    return spans_are_disjoint(spans)
