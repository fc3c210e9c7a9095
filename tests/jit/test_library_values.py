"""Values of the standard library and of NumPy whose state is not all in plain sight."""

import decimal
import functools
from decimal import Decimal

import numpy as np
import pytest
from specialising import baking, compiles, specialised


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
