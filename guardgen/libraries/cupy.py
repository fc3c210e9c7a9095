"""CuPy. Everything is read through the base class, and nothing calls into CUDA."""

from typing import Final

from guardgen.libraries.library import Library
from guardgen.libraries.numpy import NUMPY
from guardgen.libraries.vocabulary import Vocabulary
from guardgen.runtime.layouts import in_elements

_MEMORY = "cupy.ndarray.data.__get__(array)"

CUPY: Final = Library(
    key="cupy",
    noun="a CuPy array",
    plain_types={"ndarray": "ndarray"},
    reads={
        "dtype": "cupy.ndarray.dtype.__get__(array)",
        "shape": "cupy.ndarray.shape.__get__(array)",
        "strides": "in_elements(cupy.ndarray.strides.__get__(array),"
        " cupy.ndarray.dtype.__get__(array).itemsize)",
        "contiguous": "cupy.ndarray._c_contiguous.__get__(array)",
        "fortran": "cupy.ndarray._f_contiguous.__get__(array)",
        "writeable": "True",
        "device": f'"cuda:%d" % {_MEMORY}.device_id',
        "aligned": f"{_MEMORY}.ptr",
    },
    dtypes=NUMPY.dtypes,
    dtype_name=NUMPY.dtype_name,
    dtype_paths=NUMPY.dtype_paths,
    devices=Vocabulary(("cuda",), {"gpu": "cuda", "rocm": "cuda"}),
    helpers=(in_elements,),
)
