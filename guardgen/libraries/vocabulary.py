"""The names of dtypes, devices and placements, known without importing any library."""

import re
from dataclasses import dataclass, field
from typing import Final


@dataclass(frozen=True)
class Vocabulary:
    """The canonical names of some things, and other spellings that people try."""

    names: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)
    pattern: str | None = None  # further names, too many to list

    def __contains__(self, name: str) -> bool:
        return name in self.names or bool(self.pattern and re.fullmatch(self.pattern, name))


ITEMSIZES: Final = {
    "bool": 1,
    **{f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8)},
    **{f"float{8 * size}": size for size in (2, 4, 8)},
    **{f"complex{8 * size}": size for size in (8, 16)},
}
"""The dtypes that NumPy has on every platform, with their sizes in bytes."""

COMMON_DTYPES: Final = (*ITEMSIZES, "bfloat16")
FLOAT8_DTYPES: Final = tuple(
    f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
)
SHORTHAND: Final = {
    **{"half": "float16", "double": "float64", "short": "int16", "long": "int64"},
    **{"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"},
    **{"f16": "float16", "f32": "float32", "f64": "float64", "cdouble": "complex128"},
    **{"float": "float32", "int": "int32"},
}

PLACEMENTS: Final = Vocabulary(
    names=(
        *("replicate", "shard(0)"),
        *(f"partial({kind})" for kind in ("sum", "avg", "max", "min", "product", "any", "all")),
    ),
    aliases={"replicated": "replicate", "replicate()": "replicate", "partial": "partial(sum)"},
    pattern=r"shard\((0|[1-9][0-9]?)\)",
)


DTYPE_CODES = {
    **{"uint8": 0, "int8": 1, "int16": 2, "int32": 3, "int64": 4},
    **{"float16": 5, "float32": 6, "float64": 7, "complex64": 9, "complex128": 10},
    **{"bool": 11, "bfloat16": 15, "float8_e5m2": 23, "float8_e4m3fn": 24},
    **{"uint16": 27, "uint32": 28, "uint64": 29},
}
"""What generated C calls the dtypes that it knows, in every library. They are torch's numbers."""
