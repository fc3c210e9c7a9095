"""torch. Which of its tensors are always a miss is for `runtime.tensors.tensor_flaw` to say."""

from typing import Final

from guardgen.libraries.library import Library, Native
from guardgen.libraries.vocabulary import COMMON_DTYPES, FLOAT8_DTYPES, SHORTHAND, Vocabulary
from guardgen.runtime.distributed import torch_mesh, torch_placements
from guardgen.runtime.overlap import tensors_are_disjoint
from guardgen.runtime.tensors import dispatch_keys, is_stand_in, plain_tensor, reported_address

_NATIVE_DTYPES = (*COMMON_DTYPES, "float8_e4m3fn", "float8_e5m2")
_NATIVE_DEVICES = ("cpu", "cuda", "meta", "mps", "xpu")

TORCH: Final = Library(
    key="torch",
    noun="a dense torch tensor",
    plain_types={"Tensor": "Tensor", "Parameter": "nn.Parameter"},
    view="plain_tensor(array)",
    reads={
        "dtype": "array.dtype",
        "shape": "array.shape",
        "strides": "array.stride()",
        "contiguous": "array.is_contiguous()",
        "device": "str(array.device)",
        "requires_grad": "array.requires_grad",
        "aligned": "reported_address(array)",
        "dispatch_keys": "dispatch_keys(array)",
        "traced": "is_stand_in(array)",
        "disjoint": "tensors_are_disjoint(*array)",
        "mesh": "torch_mesh(array)",
        "placements": "torch_placements(array)",
    },
    parts="torch_parts",
    dtypes=Vocabulary(
        names=(
            *COMMON_DTYPES,
            *("complex32", "float4_e2m1fn_x2", "qint8", "qint32", "quint8", "quint2x4", "quint4x2"),
            *("bcomplex32", "float8_e5m3fnu"),
            *("bits8", "bits16", "bits1x8", "bits2x4", "bits4x2", *FLOAT8_DTYPES),
            *(f"{kind}{bits}" for kind in ("int", "uint") for bits in range(1, 8)),
        ),
        aliases={**SHORTHAND, "bit": "uint1", "chalf": "complex32", "cfloat": "complex64"},
    ),
    dtype_paths={name: name for name in _NATIVE_DTYPES},
    devices=Vocabulary(
        names=(
            *(*_NATIVE_DEVICES, "xla", "hpu", "hip", "mtia", "maia", "ipu", "ve"),
            *("lazy", "vulkan", "fpga", "privateuseone", "npu", "mlu", "musa"),
        ),
        aliases={"gpu": "cuda", "rocm": "cuda"},
    ),
    helpers=(
        *(dispatch_keys, is_stand_in, plain_tensor, reported_address, tensors_are_disjoint),
        *(torch_mesh, torch_placements),
    ),
    native=Native(
        ("guardgen_torch.h", "guardgen_torch_portable.h", "guardgen_torch.cpp"),
        frozenset(_NATIVE_DTYPES),
        frozenset(_NATIVE_DEVICES),
    ),
)
