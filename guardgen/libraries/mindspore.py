"""MindSpore."""

from typing import Final

from guardgen.libraries.library import Library
from guardgen.libraries.vocabulary import COMMON_DTYPES, SHORTHAND, Vocabulary

_BASE = "mindspore._c_expression.TensorPy"  # whose getters no subclass or attribute can replace
_SHAPE = f"{_BASE}._shape.__get__(array)"
_DTYPES = (*COMMON_DTYPES, "float8_e4m3fn", "float8_e5m2", "hifloat8", "qint4x2", "string")
_DEVICES = {"cpu": "CPU", "cuda": "GPU", "ascend": "Ascend"}

MINDSPORE: Final = Library(
    key="mindspore",
    noun="a MindSpore tensor",
    plain_types={"Tensor": "Tensor", "Parameter": "Parameter(0.0).__class__"},  # a hidden subclass
    flaws={  # -1 is an unknown size, and -2 an unknown rank
        "a placeholder of unknown shape": f"not {_BASE}._size.__get__(array)"
        f" and (-1 in {_SHAPE} or -2 in {_SHAPE})"
    },
    reads={
        "dtype": f"{_BASE}._dtype.__get__(array)",
        "shape": _SHAPE,
        "strides": f"{_BASE}.stride(array)",
        "contiguous": f"{_BASE}.is_contiguous(array)",
        "device": f"{_BASE}.device.__get__(array)",
        "requires_grad": f"{_BASE}._requires_grad.__get__(array)",
        "aligned": f"{_BASE}._data_ptr(array)",
        "allocated": f"{_BASE}.init.__get__(array) is None",
    },
    dtypes=Vocabulary(_DTYPES, {**SHORTHAND, "bool_": "bool", "int4": "qint4x2"}),
    dtype_name='repr(dtype).rpartition(".")[2].replace("int4", "qint4x2").rstrip("_")',
    dtype_paths={name: name for name in _DTYPES},
    devices=Vocabulary(tuple(_DEVICES), {"gpu": "cuda", "npu": "ascend"}),
    device_spellings=_DEVICES,
)
