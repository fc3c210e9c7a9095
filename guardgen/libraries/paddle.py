"""Paddle. Everything is read through the base class, which nothing can answer for."""

from typing import Final

from guardgen.libraries.library import Library, Native
from guardgen.libraries.vocabulary import COMMON_DTYPES, SHORTHAND, Vocabulary
from guardgen.runtime.distributed import paddle_mesh, paddle_placements
from guardgen.runtime.places import paddle_device, paddle_device_index

DTYPES = (*(name for name in COMMON_DTYPES if name != "uint16"), "float8_e4m3fn", "float8_e5m2")
_DEVICES = ("cpu", "cuda", "xpu", "custom")

PADDLE: Final = Library(
    key="paddle",
    noun="a dense Paddle tensor",
    plain_types={"Tensor": "Tensor", "Parameter": "base.framework.EagerParamBase"},
    flaws={
        "a distributed tensor (ask for its `mesh`)": "paddle.Tensor.is_dist(array)",
        "a sparse or undefined tensor": "not paddle.Tensor.is_dense(array)",
    },
    reads={
        "dtype": "paddle.Tensor.dtype.__get__(array)",
        "shape": "paddle.Tensor.shape.__get__(array)",
        "strides": "paddle.Tensor.strides.__get__(array)",
        "contiguous": "paddle.Tensor.is_contiguous(array)",
        "device": '"cpu" if paddle_device(array) == "cpu"'
        ' else "%s:%d" % (paddle_device(array), paddle_device_index(array))',
        "requires_grad": "not paddle.Tensor.stop_gradient.__get__(array)",
        "aligned": "paddle.Tensor.data_ptr(array)",
        "allocated": "paddle.Tensor._is_dense_tensor_hold_allocation(array)",
        "mesh": "paddle_mesh(array)",
        "placements": "paddle_placements(array)",
    },
    parts="paddle_parts",
    dtypes=Vocabulary(DTYPES, {**SHORTHAND, "uint16": "bfloat16"}),
    dtype_paths={name: name for name in DTYPES},
    devices=Vocabulary(_DEVICES, {"gpu": "cuda", "npu": "custom"}),
    helpers=(paddle_device, paddle_device_index, paddle_mesh, paddle_placements),
    native=Native(
        ("guardgen_paddle.h", "guardgen_paddle.cpp"), frozenset(DTYPES), frozenset(_DEVICES)
    ),
)
