"""The names that array libraries give their dtypes and devices, known without importing them."""

import re
from dataclasses import dataclass, field
from typing import Final

_COMMON = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
_FLOAT8 = ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_SHORTHAND = {
    **{"half": "float16", "double": "float64", "short": "int16", "long": "int64"},
    **{"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"},
    **{"f16": "float16", "f32": "float32", "f64": "float64", "cdouble": "complex128"},
}


@dataclass(frozen=True)
class Vocabulary:
    """The canonical names of some things, and other spellings that people try."""

    names: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)
    pattern: str | None = None  # further names, too many to list

    def __contains__(self, name: str) -> bool:
        return name in self.names or bool(self.pattern and re.fullmatch(self.pattern, name))


_NUMPY_DTYPES = Vocabulary(
    names=(
        *_COMMON,
        *("float96", "float128", "complex192", "complex256", "object", "StringDType128"),
        *("int2", "int4", "uint2", "uint4", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"),
        *(f"float8_{kind}" for kind in (*_FLOAT8, "e3m4", "e4m3", "e4m3b11fnuz")),
    ),
    aliases={
        **_SHORTHAND,
        **{"float": "float64", "int": "int64", "uint": "uint64", "complex": "complex128"},
        **{"single": "float32", "csingle": "complex64", "longdouble": "float128"},
        **{"byte": "int8", "ubyte": "uint8", "ushort": "uint16", "intc": "int32", "intp": "int64"},
        **{"bool_": "bool", "?": "bool", "object_": "object", "o": "object", "int_": "int64"},
        **{f"i{size}": f"int{8 * size}" for size in (1, 2, 4, 8)},
        **{f"u{size}": f"uint{8 * size}" for size in (1, 2, 4, 8)},
        **{f"f{size}": f"float{8 * size}" for size in (2, 4, 8)},
        **{f"c{size}": f"complex{8 * size}" for size in (8, 16)},
    },
    pattern=r"(str|bytes|void|record)[1-9][0-9]*|void"
    r"|(datetime|timedelta)64(\[([2-9]|[1-9][0-9]+)?([YMWDhms]|[munpfa]s)\])?",
)
_TORCH_DTYPES = Vocabulary(
    names=(
        *_COMMON,
        *("complex32", "float4_e2m1fn_x2", "qint8", "qint32", "quint8", "quint2x4", "quint4x2"),
        *("bits8", "bits16", "bits1x8", "bits2x4", "bits4x2"),
        *(f"float8_{kind}" for kind in _FLOAT8),
        *(f"{kind}{bits}" for kind in ("int", "uint") for bits in range(1, 8)),
    ),
    aliases={
        **_SHORTHAND,
        **{"float": "float32", "int": "int32", "bit": "uint1"},
        **{"chalf": "complex32", "cfloat": "complex64"},
    },
)
_TORCH_DEVICES = Vocabulary(
    names=(
        *("cpu", "cuda", "meta", "mps", "xpu", "xla", "hpu", "hip", "mtia", "maia", "ipu", "ve"),
        *("lazy", "vulkan", "fpga", "privateuseone", "npu", "mlu", "musa"),
    ),
    aliases={"gpu": "cuda", "rocm": "cuda"},
)
_PADDLE_DTYPES = Vocabulary(
    names=(*(name for name in _COMMON if name != "uint16"), "float8_e4m3fn", "float8_e5m2"),
    aliases={**_SHORTHAND, "float": "float32", "int": "int32", "uint16": "bfloat16"},
)
_MINDSPORE_DTYPES = Vocabulary(
    names=(*_COMMON, "float8_e4m3fn", "float8_e5m2", "hifloat8", "qint4x2", "string"),
    aliases={**_SHORTHAND, "float": "float32", "int": "int32", "bool_": "bool", "int4": "qint4x2"},
)

MINDSPORE_DEVICES: Final = {"cpu": "CPU", "cuda": "GPU", "ascend": "Ascend"}
"""With MindSpore's own spelling of each."""

PLACEMENTS: Final = Vocabulary(
    names=(
        *("replicate", "shard(0)"),
        *(f"partial({kind})" for kind in ("sum", "avg", "max", "min", "product", "any", "all")),
    ),
    aliases={"replicated": "replicate", "replicate()": "replicate", "partial": "partial(sum)"},
    pattern=r"shard\((0|[1-9][0-9]?)\)",
)

DTYPES: Final = {
    **{"numpy": _NUMPY_DTYPES, "torch": _TORCH_DTYPES},
    **{"paddle": _PADDLE_DTYPES, "mindspore": _MINDSPORE_DTYPES},
}
"""By the key of the array check. One that is absent takes any name."""

DEVICES: Final = {
    "numpy": Vocabulary(("cpu",)),
    "torch": _TORCH_DEVICES,
    "paddle": Vocabulary(("cpu", "cuda", "xpu", "custom"), {"gpu": "cuda", "npu": "custom"}),
    "mindspore": Vocabulary(tuple(MINDSPORE_DEVICES), {"gpu": "cuda", "npu": "ascend"}),
}
