"""The `numpy` check, and `array` for anything with a shape and a dtype."""

import types

import numpy as np
from numpy.lib.stride_tricks import as_strided
from tables import guards_fixture, table_test

NS = types.SimpleNamespace
z = np.zeros


class Lying(np.ndarray):
    shape = strides = (9,)
    ndim, dtype = 1, np.dtype("i1")


class Impostor:
    __class__ = np.ndarray
    shape, dtype = (2, 3), np.dtype("f8")


def at_offset(offset, dtype="u1"):
    """An array that starts this many bytes past a multiple of 192."""
    memory = z(512, "u1")
    start = -memory.ctypes.data % 192 + offset
    return memory[start : start + 16].view(dtype)


def unmarked(array):
    array.setflags(align=False)
    return array


def shaped(*shape, dtype="lib.float32"):
    return NS(shape=shape, dtype=dtype)


FIELD = z(3, [("a", "u1"), ("b", "f4")])["b"]  # a stride of 5 bytes
NAMES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
NAMES += ["float16", "float32", "float64", "complex64", "complex128", "object", "datetime64[s]"]

test_dtype = table_test(
    [
        *(
            (f"numpy: {{dtype: '{name}'}}", [z(1, name)], [z(1, n) for n in NAMES if n != name])
            for name in NAMES
        ),
        ("numpy: {dtype: int64, shape: [1]}", [z(1, "q"), z(1, "i8")], [z(1, "m8[s]")]),
        (
            "numpy: {dtype: float32, shape: [1]}",
            [z(1, "=f4")],
            [z(1, np.dtype("f4").newbyteorder())],
        ),
        ("numpy: {dtype: uint8, shape: [1]}", [z(1, ">u1")], [z(1, "S1"), z(1, "V1")]),
        ("numpy: {dtype: [float32, int8]}", [z(1, "f4"), z(1, "i1")], [z(1), z(1, "u1")]),
        ("numpy: {dtype: [float32, object]}", [z(1, "f4"), z(1, "O")], [z(1), z(1, "f4,f4")]),
    ]
)

test_layout = table_test(
    [
        ("numpy: {}", [z(()), z(0)], [np.float64(0), [0], None, z(1).view(Lying), Impostor()]),
        ("numpy: {shape: []}", [z(())], [z(1), np.float64(0)]),
        ("numpy: {shape: [2, _]}", [z((2, 0)), z((2, 3))], [z(2), z((3, 2)), z((2, 3, 1))]),
        ("numpy: {shape: [...]}", [z(()), z((1, 2))], [()]),
        ("numpy: {shape: [..., 3]}", [z(3), z((1, 2, 3))], [z(()), z((3, 1))]),
        ("numpy: {shape: [3, ...]}", [z(3), z((3, 1, 2))], [z(()), z((1, 3))]),
        (
            "numpy: {dtype: float32, shape: [n, ..., n]}",
            [z((2, 2), "f4"), z((3, 1, 3), "f4")],
            [z((2, 3), "f4"), z(2, "f4"), z((2, 2), ">f4"), np.ma.zeros((2, 2), "f4")],
        ),
        ("numpy: {shape: [n, 2 * n]}", [z((2, 4)), z((0, 0))], [z((2, 2))]),
        ("numpy: {shape: [n, n / 2]}", [z((4, 2))], [z((5, 2))]),
        ("numpy: {shape: [n, 6 // n]}", [z((2, 3))], [z((0, 3))]),
        ("numpy: {shape: [4294967297]}", [np.broadcast_to(0, 2**32 + 1)], [z(1)]),
        ("numpy: {strides: [1, _]}", [z((2, 3)).T], [z((2, 3)), [[0.0]], z(2)]),
        ("numpy: {shape: [_, n], strides: [n, 1]}", [z((2, 3))], [z((2, 6))[:, :3]]),
        ("numpy: {strides: [s], shape: [s]}", [z(4)[::2]], [z(4), FIELD[:1]]),
        ("numpy: {strides: [-1]}", [z(3)[::-1], z(3, "u1")[::-1]], [z(3), FIELD[::-1]]),
        ("numpy: {strides: [0]}", [np.broadcast_to(0, 3)], [z(3), z(3, "V0")]),
        ("numpy: {strides: [1]}", [z(3, "S3")], [FIELD, as_strided(z(4), (2,), (12,))]),
        ("numpy: {dtype: float32, strides: [1]}", [z(3, "f4")], [FIELD]),
        ("numpy: {strides: [_]}", [FIELD, z(3, "V0")], [z(())]),
        ("numpy: {strides: [_s]}", [z(3)], [FIELD, z(3, "V0")]),
        ("numpy: {strides: [2305843009213693953]}", [], [z(3)]),
        ("numpy: {contiguous: true}", [z((2, 3)), z((1, 3)).T, z(())], [z((2, 3)).T, z(4)[::2]]),
        ("numpy: {writeable: true}", [z(3), z(4)[::2]], [np.frombuffer(bytes(8)), None]),
        ("numpy: {writeable: false}", [np.frombuffer(bytes(8))], [z(3)]),
        ("numpy: {contiguous: false}", [z((2, 3)).T], [z((2, 3)), z((0, 3))[:, ::2], None]),
        ("numpy: {device: cpu}", [z(1)], [None]),
        ("numpy: {aligned: 16}", [at_offset(0), at_offset(16, "f8")], [at_offset(8), at_offset(1)]),
        ("numpy: {aligned: 64}", [at_offset(64)], [at_offset(32)]),
        (
            "numpy: {aligned: 8}",
            [at_offset(8, "f8"), at_offset(8), at_offset(0, "f8")[:0], unmarked(z(2))],
            [at_offset(4, "f8"), at_offset(4, "f4"), at_offset(4, "c8"), at_offset(1, "f8")[:0]],
        ),
        ("numpy: {aligned: 3}", [at_offset(24, "f8")], [at_offset(8, "f8")]),
    ]
)

test_subclasses = table_test(
    [
        (
            "{isinstance: np.ndarray, numpy: {dtype: float64, shape: [2, 3], strides: [3, 1]}}",
            [z((2, 3)), z((2, 3)).view(Lying), np.ma.zeros((2, 3))],
            [z(9, "i1").view(Lying), Impostor()],
        ),
        ("{numpy: {shape: [2]}, type: np.ma.MaskedArray}", [np.ma.zeros(2)], [z(2)]),
        ("{isinstance: object, numpy: {}}", [z(1).view(Lying)], [[], np.float64(0), Impostor()]),
        ("{type: list, numpy: {}}", [], [[], z(1)]),
        ("{isinstance: object, any_of: [{numpy: {}}]}", [z(1)], [z(1).view(Lying)]),
    ],
    "imports: [numpy as np]",
)

test_any_array = table_test(
    [
        ("array: {}", [shaped(), np.float32(0)], [NS(shape=()), NS(dtype="f"), None]),
        (
            "array: {dtype: float32}",
            [shaped(), shaped(dtype="float32"), z(1, "f4"), NS(shape=None, dtype="a.b.float32")],
            [shaped(dtype="lib.bfloat32"), shaped(dtype="float32.x"), z(1)],
        ),
        (
            "array: {shape: [n, ..., n]}",
            [shaped(2, 2), shaped(np.int8(2), None, 2), shaped(True, 1), shaped(2**70, 2**70)],
            [shaped(2), shaped(2, 3), shaped(2.0, 2), shaped(None, None), shaped(2**70, 2**71)],
        ),
        ("array: {shape: [_, 3]}", [shaped(None, 3), NS(shape=[1, 3], dtype=0)], [shaped(3)]),
        ("array: {shape: [9]}", [z((1, 2)).view(Lying)], [NS(shape=9, dtype=0)]),
    ]
)

guards = guards_fixture(
    """
    frames:
      matmul:
        signature: (a, b, width=None)
        guards:
          a: {numpy: {shape: [_rows, inner]}}
          b: {numpy: {shape: [inner, cols]}}
        entries:
          - guards: {b: {numpy: {shape: [_, width]}}}
          - guards: {a: {numpy: {dtype: float32}}}
            where: [cols % 8 == 0]
          - guards: {a: {numpy: {dtype: float64}}}
          - guards: {a: {numpy: {dtype: float32}}}
    """
)


def test_symbols_tie_arrays_together(guards):
    assert guards.matmul(z((1, 2), "f4"), z((2, 8))) == 1
    assert guards.matmul(z((1, 2)), z((2, 8))) == 2
    assert guards.matmul(z((1, 2), "f4"), z((2, 7))) == 3
    assert guards.matmul(z((1, 2)), z((3, 8))) is None


def test_size_compares_as_python_does(guards):
    widths = [1, 1.0, True, np.int64(1), 2, "1", 2**64 + 1, np.ones(2)]
    assert [guards.matmul(z((1, 1)), z((1, 1)), width) for width in widths] == [0] * 4 + [2] * 4
