"""A small JIT: an elementwise function becomes one C loop for each dtype, shape and constant.

The compiler runs the function once on symbols, so it bakes in the scalars, the globals and the
helpers that the function uses. It has no cache and no checks: `guardgen.specialize` adds those.

    python examples/specializer.py
"""

import ctypes
import math
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import guardgen

C_TYPES = {"float32": "float", "float64": "double"}
KERNEL = """
void kernel(long size, {type} *out, {inputs}) {{
    for (long i = 0; i < {count}; i++)
        out[i] = {element};
}}
"""


class Element:
    """The C expression for element `i` of an array."""

    def __init__(self, code):
        self.code = code

    def __add__(self, other):
        return Element(f"({self.code} + {c_code(other)})")

    def __mul__(self, other):
        return Element(f"({self.code} * {c_code(other)})")

    __radd__, __rmul__ = __add__, __mul__


def c_code(value):
    return value.code if isinstance(value, Element) else float(value).hex()


def compile_kernel(fn, *args):
    """For this one shape: the length of the loop is a constant."""
    return build(fn, args, count=math.prod(arrays_of(args)[0].shape))


def compile_for_any_size(fn, shapes, *args):
    """For calls that differ only in shape, as long as the arrays are sure to have one shape."""
    first, *others = (shapes[array] for array in arrays_of(args))
    if first is None or any(shape != first for shape in others):
        return None
    return build(fn, args, count="size")


def arrays_of(args):
    return [arg for arg in args if isinstance(arg, np.ndarray)]


def build(fn, args, count):
    places = [place for place, arg in enumerate(args) if isinstance(arg, np.ndarray)]
    first = args[places[0]]
    layouts = {(array.dtype, array.shape, array.flags.c_contiguous) for array in arrays_of(args)}
    if layouts != {(first.dtype, first.shape, True)} or str(first.dtype) not in C_TYPES:
        return fn  # NumPy can do it
    c_type = C_TYPES[first.dtype.name]
    symbols = [Element(f"a{n}[i]") if n in places else arg for n, arg in enumerate(args)]
    inputs = ", ".join(f"const {c_type} *a{place}" for place in places)
    kernel = load(KERNEL.format(type=c_type, inputs=inputs, count=count, element=fn(*symbols).code))
    kernel.argtypes = [ctypes.c_long, *[ctypes.c_void_p] * (1 + len(places))]

    def launch(*args):
        out = np.empty_like(args[places[0]], order="C")
        kernel(out.size, out.ctypes.data, *[args[place].ctypes.data for place in places])
        return out

    return launch


def load(source):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        compiler = shlex.split(os.environ.get("CC", "cc"))
        command = [*compiler, "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(str(library)).kernel


BIAS = 1.0


def shifted(x):
    return x + BIAS


@guardgen.specialize(compile_kernel, dynamic=compile_for_any_size)
def axpy(a, x, y, /):
    return shifted(a * x + y)


def check(a, size, dtype):
    x, y = np.arange(size, dtype=dtype), np.ones(size, dtype)
    np.testing.assert_allclose(axpy(a, x, y), a * x + y + BIAS)


if __name__ == "__main__":
    check(2.0, 8, "float32")  # compiles
    check(2.0, 8, "float32")
    check(2.0, 16, "float32")  # compiles, for any size
    check(2.0, 1000, "float32")
    check(2.0, 8, "float64")  # compiles
    BIAS = 5.0
    check(2.0, 8, "float64")  # compiles
    print(*axpy.cache.recompiles, sep="\n")
