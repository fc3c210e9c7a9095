"""JAX. Only an array with memory of its own is one here: a tracer is of another class."""

from typing import Final

from guardgen.libraries.library import Library
from guardgen.libraries.numpy import NUMPY
from guardgen.libraries.vocabulary import COMMON_DTYPES, Vocabulary
from guardgen.runtime.distributed import jax_mesh, jax_placements
from guardgen.runtime.layouts import jax_device, jax_strides

_CLASS = "_src.array.ArrayImpl"

JAX: Final = Library(
    key="jax",
    noun="a JAX array",
    plain_types={"Array": _CLASS},
    flaws={"an array on several devices (ask for its `mesh`)": "array.sharding.num_devices > 1"},
    reads={
        "dtype": "array.aval.dtype",
        "shape": "array.aval.shape",
        "strides": "jax_strides(array)",
        "writeable": "False",
        "device": "jax_device(array)",
        "aligned": f"jax.{_CLASS}.unsafe_buffer_pointer(array)",
        "allocated": f"not jax.{_CLASS}.is_deleted(array)",
        "mesh": "jax_mesh(array)",
        "placements": "jax_placements(array)",
    },
    parts="jax_parts",
    dtypes=NUMPY.dtypes,
    dtype_name="dtype.name",
    dtype_paths={name: f'numpy.dtype("{name}")' for name in COMMON_DTYPES},
    devices=Vocabulary(("cpu", "cuda", "tpu"), {"gpu": "cuda", "rocm": "cuda"}),
    helpers=(jax_device, jax_mesh, jax_placements, jax_strides),
)
