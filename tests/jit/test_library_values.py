"""Values of the standard library and of NumPy whose state is not all in plain sight."""

import decimal
import functools
from decimal import Decimal

import numpy as np
import pytest
from specialising import baking, compiles, specialised

from guardgen.jit import UnguardableError


def test_a_specialised_partial_does_not_freeze_its_keywords():
    add = functools.partial(lambda x, y: x + y, y=1)
    kernel = specialised(add, baking)
    assert kernel(1) == 2
    add.keywords["y"] = 5
    assert kernel(1) == 6


@pytest.mark.parametrize(
    ("fn", "argument"),
    [
        (lambda x: x / 3, Decimal(1)),
        (lambda x: Decimal(x) / 3, 1),
        (lambda x: decimal.getcontext().prec, 1),
    ],
)
def test_the_decimal_context_is_seen(fn, argument):
    kernel = specialised(fn, baking)
    before = kernel(argument)
    with decimal.localcontext() as context:
        assert not compiles(kernel, argument)
        context.prec = 5
        assert kernel(argument) == fn(argument) != before


@pytest.mark.parametrize("dtype", [object, [("field", object)]])
def test_the_objects_in_a_constant_array_are_followed(primed, dtype):
    class Box:
        size = 1

    boxes, box = np.empty(1, dtype), Box()
    boxes[0] = box if dtype is object else (box,)
    kernel = primed(lambda boxes: None, boxes, constant=["boxes"])
    assert not compiles(kernel, boxes.copy())
    box.size = 2
    assert compiles(kernel, boxes)


def test_fresh_integer_limits_hit(primed):
    kernel = primed(lambda limits: limits.max, np.iinfo(np.int8))
    assert not compiles(kernel, np.iinfo(np.int8))


@pytest.mark.parametrize(
    ("fn", "first", "second"),
    [
        (lambda x: x.dtype.char, np.ones(2, "l"), np.ones(2, "q")),
        (lambda x: x.base is None, np.ones(2), np.ones(4)[:2]),
        (lambda x: x.flags.owndata, np.ones(2), np.ones(4)[:2]),
        (lambda x: x.ctypes.data, np.ones(2), np.ones(2)),
    ],
)
def test_the_details_of_an_array_are_seen_only_where_they_are_read(fn, first, second):
    kernel, plain = specialised(fn, baking), specialised(lambda x: x.sum())
    assert kernel(first) == fn(first) != fn(second) == kernel(second)
    assert [compiles(plain, first), compiles(plain, second)] == [True, False]


def test_an_instance_cannot_hide_its_attributes():
    class Secretive:
        def __getattribute__(self, name):
            return {} if name == "__dict__" else object.__getattribute__(self, name)

    class Masked:
        __dict__ = property(lambda self: {})

    kernel, x = specialised(lambda x: x.size, baking), Secretive()
    for x.size in (1, 2):
        assert kernel(x) == x.size
    with pytest.raises(UnguardableError, match="state that no guard can read"):
        kernel(Masked())
