"""The array libraries, each described in one file. Nothing here imports one of them."""

from typing import Final

from guardgen.libraries.cupy import CUPY
from guardgen.libraries.jax import JAX
from guardgen.libraries.library import Library
from guardgen.libraries.mindspore import MINDSPORE
from guardgen.libraries.numpy import NUMPY
from guardgen.libraries.paddle import PADDLE
from guardgen.libraries.torch import TORCH
from guardgen.runtime.layouts import as_sizes

ANY_ARRAY: Final = Library(
    key="array",
    noun="an array with a shape and a dtype",
    plain_types={},
    reads={"dtype": "array.dtype", "shape": "array.shape"},
    dtypes=None,
    helpers=(as_sizes,),
)
"""Stands for all other libraries."""

LIBRARIES: Final = {
    library.key: library for library in (NUMPY, TORCH, JAX, CUPY, PADDLE, MINDSPORE, ANY_ARRAY)
}
