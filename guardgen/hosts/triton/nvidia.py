"""The plan by which templates/triton/nvidia.h launches a compiled kernel on NVIDIA's driver."""

import ctypes
import functools
import inspect
import struct
from typing import Any

from triton.compiler import CompiledKernel

from guardgen.hosts.report import Untranslatable
from guardgen.hosts.triton.releases import is_known

# Of cuda.h
_FUNCTIONS = ("cuLaunchKernelEx", "cuCtxGetCurrent", "cuPointerGetAttribute", "cuGetErrorString")
_COOPERATIVE, _CLUSTER_DIMENSION, _CLUSTER_SCHEDULING, _STREAM_SERIALIZATION = 2, 4, 5, 6
_SPREAD = 1

_THREADS_IN_A_WARP = 32
_MOST_PORTABLE_BLOCKS, _MOST_SHARED_BYTES = 8, 228 * 1024  # more takes further steps
_CODES = {
    **{"constexpr": "-", "fp16": "e", "bf16": "E", "fp32": "f", "f32": "f", "fp64": "d"},
    **{"i1": "b", "i8": "b", "i16": "h", "i32": "i", "i64": "q"},
    **{"u1": "B", "u8": "B", "u16": "H", "u32": "I", "u64": "Q"},
}


def has_nvidias_launcher(compiled: Any) -> bool:
    """Whether launching it runs only code of Triton's that the plan and state.yaml account for."""
    return (
        type(compiled) is CompiledKernel
        and is_known(getattr(compiled.launch_metadata, "__func__", None))
        and is_known(inspect.getattr_static(type(compiled.run), "__call__", None))
    )


def plan_for(compiled: Any) -> bytes:
    """A `Plan` of nvidia.h. Raises Untranslatable if the kernel needs Triton's launcher."""
    launcher = compiled.run
    warps, blocks, shared_bytes = compiled.packed_metadata
    codes = _codes(tuple(compiled.src.signature.values()))[1:]
    if launcher.global_scratch_size or launcher.profile_scratch_size:
        raise Untranslatable("it needs scratch memory")
    if getattr(launcher, "gsan_enabled", False) or not inspect.isbuiltin(launcher.launch):
        raise Untranslatable("its launch is instrumented")
    if blocks > _MOST_PORTABLE_BLOCKS or shared_bytes > _MOST_SHARED_BYTES:
        raise Untranslatable("its cluster or its shared memory is oversized")

    attributes = [_attribute(_STREAM_SERIALIZATION, 1)] if launcher.launch_pdl else []
    if launcher.launch_cooperative_grid:
        attributes += [_attribute(_COOPERATIVE, 1)]
    if blocks != 1:
        attributes += [_attribute(_CLUSTER_DIMENSION, blocks, 1, 1)]
        attributes += [_attribute(_CLUSTER_SCHEDULING, _SPREAD)]
    parameters = sum(map(str.isalpha, codes))
    sizes = warps * _THREADS_IN_A_WARP, blocks, shared_bytes, len(attributes), parameters
    head = struct.pack("4PQ4IQ", *_driver_functions(), compiled.function, *sizes)
    return head + b"".join([*attributes, *[_attribute(0)] * (4 - len(attributes))]) + codes.encode()


def _codes(kind: Any) -> str:
    if isinstance(kind, tuple):
        return f"({''.join(map(_codes, kind))})"
    if kind.startswith("*"):
        return "P"
    if kind not in _CODES:
        raise Untranslatable(f"it takes a {kind.partition('<')[0]}")
    return _CODES[kind]


def _attribute(which: int, *values: int) -> bytes:
    return struct.pack("Q16I", which, *values, *[0] * (16 - len(values)))


@functools.cache
def _driver_functions() -> list[int | None]:
    """Triton has loaded the library by now, so this finds the same one."""
    library = ctypes.CDLL("libcuda.so.1")
    return [ctypes.cast(library[name], ctypes.c_void_p).value for name in _FUNCTIONS]
