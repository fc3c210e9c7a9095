"""Where a Paddle tensor's data is, in a spec's words."""

import sys
from typing import Any


def paddle_device(tensor: Any) -> str:
    """The kind of device."""
    place = sys.modules["paddle"].Tensor.place.__get__(tensor)
    if place.is_cpu_place():
        return "cpu"
    if place.is_gpu_place():
        return "cuda"
    if place.is_xpu_place():
        return "xpu"
    return "custom" if place.is_custom_place() else "other"


def paddle_device_index(tensor: Any) -> int:
    """The index of the device. Paddle has one field for it, whatever the getter is called."""
    return int(sys.modules["paddle"].Tensor.place.__get__(tensor).gpu_device_id())
