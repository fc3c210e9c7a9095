"""The `cupy` check. Without a GPU, the arrays are real but their memory is never touched."""

import cupy
import numpy as np
import pytest
from relations import same_as_test
from tables import guards_fixture, table_test


class Lying(cupy.ndarray):
    shape, dtype = (9,), np.dtype("i1")


def at(shape, dtype="f4", *, address=4096, device=0, kind=cupy.ndarray, **layout):
    memory = cupy.cuda.UnownedMemory(address, 2**20, None, device)
    return kind(shape, dtype, cupy.cuda.MemoryPointer(memory, 0), **layout)


def has_gpu():
    try:
        return cupy.cuda.runtime.getDeviceCount() > 0
    except cupy.cuda.runtime.CUDARuntimeError:
        return False


NAMES = ["bool", "int8", "uint64", "float16", "float32", "complex64"]
TYPED = {name: at(1, name) for name in NAMES}

test_fields = table_test(
    [
        *(
            (f"cupy: {{dtype: {name}}}", [array], [a for a in TYPED.values() if a is not array])
            for name, array in TYPED.items()
        ),
        ("cupy: {dtype: int64}", [at(1, "q"), at(1, "l")], [at(1, "i4")]),
        ("cupy: {writeable: true}", [at(()), at(0)], [None, np.zeros(1), at(1, kind=Lying)]),
        ("cupy: {shape: [n, ..., n]}", [at((2, 2)), at((3, 1, 3))], [at(2), at((2, 3))]),
        ("cupy: {shape: [_, n], strides: [n, 1]}", [at((2, 3), "f8")], [at((3, 2)).T, at(3)]),
        ("cupy: {strides: [_s]}", [at(4)[::-2]], [at(2, strides=(6,))]),
        ("cupy: {contiguous: true}", [at((2, 3)), at((1, 3)).T], [at((2, 3)).T, at(4)[::2]]),
        ("cupy: {fortran: true}", [at((2, 3), order="F"), at(3)], [at((2, 3))]),
        ("cupy: {channels_last: true}", [at((2, 4, 5, 3)).transpose(0, 3, 1, 2)], [at((2,) * 4)]),
        ("cupy: {device: cuda}", [at(1), at(1, device=1)], []),
        ("cupy: {device: 'cuda:1'}", [at(1, device=1)], [at(1), at(1, device=10)]),
        ("cupy: {aligned: 16}", [at(8), at(8)[4:]], [at(8)[1:], at(8, address=4100)]),
        (
            "{isinstance: object, cupy: {dtype: float32, shape: [2]}}",
            [at(2), at(2, kind=Lying)],
            [at(9, "i1", kind=Lying), np.zeros(2, "f4")],
        ),
    ]
)

test_same_as = same_as_test(
    "cupy",
    [at((2, 3)), at((2, 3), "f8"), at((3, 2)).T, at(3, device=1)],
    lambda a: {
        **{"dtype": a.dtype, "shape": a.shape, "device": a.data.device_id},
        "strides": [stride // a.itemsize for stride in a.strides],
    },
)

guards = guards_fixture(
    """
    frames:
      f:
        signature: (x)
        guards:
          x: {cupy: {dtype: float32, strides: [3, 1], device: "cuda:0", aligned: 256}}
    """
)


@pytest.mark.skipif(not has_gpu(), reason="it allocates on a GPU")
def test_arrays_that_cupy_allocates(guards):
    with cupy.cuda.Device(0):
        array = cupy.zeros((2, 3), "f4")
    answers = [guards.f(it) for it in (array, array[1:], array.T, array.get())]
    assert answers == [0, None, None, None]
