"""NumPy."""

from typing import Final

from guardgen.libraries.library import Library, Native
from guardgen.libraries.vocabulary import (
    COMMON_DTYPES,
    FLOAT8_DTYPES,
    ITEMSIZES,
    SHORTHAND,
    Vocabulary,
)
from guardgen.runtime.layouts import in_elements
from guardgen.runtime.overlap import arrays_are_disjoint

_DTYPES = Vocabulary(
    names=(
        *COMMON_DTYPES,
        *("float96", "float128", "complex192", "complex256", "object", "StringDType128"),
        *("int2", "int4", "uint2", "uint4", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"),
        *(*FLOAT8_DTYPES, "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz"),
    ),
    aliases={
        **SHORTHAND,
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

NUMPY: Final = Library(
    key="numpy",
    noun="a NumPy array",
    plain_types={"ndarray": "ndarray"},
    view="numpy.asarray(array)",
    reads={
        "dtype": "array.dtype",
        "shape": "array.shape",
        "strides": "in_elements(array.strides, array.itemsize)",
        "contiguous": "array.flags.c_contiguous",
        "fortran": "array.flags.f_contiguous",
        "writeable": "array.flags.writeable",
        "device": '"cpu"',
        "aligned": "array.ctypes.data",
        "disjoint": "arrays_are_disjoint(*array)",
    },
    dtypes=_DTYPES,
    dtype_name='dtype.name if dtype.isnative else dtype.name + " in swapped byte order"',
    dtype_paths={name: f'dtype("{name}")' for name in ITEMSIZES},
    devices=Vocabulary(("cpu",)),
    helpers=(arrays_are_disjoint, in_elements),
    native=Native(("guardgen_numpy.h",), frozenset(ITEMSIZES), frozenset()),
)
