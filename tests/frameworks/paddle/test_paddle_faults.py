"""Calls on which SOT's own guards crash, reuse the wrong entry or never reuse one."""

import math
from types import SimpleNamespace

import numpy as np
import paddle
import pytest
from paddle.jit.sot.utils.exceptions import InnerError
from paddle_harness import Subject, ones


def twice(host, function, first, *others):
    """Whether each other call hits the entry of the first, which is by then native."""
    subject = Subject(function)
    assert not subject(*first)
    host.wait()
    assert subject(*first)
    return subject.hits(*others)


def test_zeros_differ_by_sign(host):
    assert twice(host, lambda x, z: x * z, (ones(2), 0.0), (ones(2), -0.0)) == [False]


def test_the_items_of_a_tuple_differ_by_type(host):
    def kind(x, pair):
        return x + (type(pair[0]) is int) + 2 * (type(pair[0]) is bool)

    x = ones(2)
    assert twice(host, kind, (x, (1, 2)), (x, (1.0, 2)), (x, (True, 2))) == [False, False]


def test_a_fresh_nan_hits(host):
    calls = [(ones(2), float(text)) for text in ("nan", "nan", "inf", "inf", "-inf")]
    assert twice(host, lambda x, z: x + z, *calls) == [True, False, True, False]


def test_complex_numbers_differ_beside_a_nan(host):
    calls = [(ones(2), complex(real, math.nan)) for real in (5, 5, 7)]
    assert twice(host, lambda x, z: x + z.real, *calls) == [True, False]


def test_a_deleted_attribute_is_a_miss(host):
    def read(c, x):
        return x + c.a.b

    c = type("Config", (), {"a": SimpleNamespace(b=1)})()
    c.a = SimpleNamespace(b=2)
    subject = Subject(read)
    assert not subject(c, ones(2))
    host.wait()
    del c.a
    assert not subject(c, ones(2))
    del type(c).a
    with pytest.raises(InnerError, match="HasNoAttributeError"):
        subject.compiled(c, ones(2))


@pytest.mark.parametrize(
    "function",
    [lambda x, n: x + 1 if n**2 > 20 else x - 1, lambda x, n: x + 1 if n * 0.5 > 2 else x - 1],
    ids=["power", "float"],
)
def test_conditions_have_pythons_answer(host, function):
    subject = Subject(function)
    subject.hits(*[(ones(2), n) for n in (9, 8, 7, 2)])
    host.wait()
    assert all(subject.hits(*[(ones(2), n) for n in (3, 4, 5, 6, 2**20)]))


def test_an_array_is_not_broadcast(host):
    def add(x, array):
        return x + paddle.to_tensor(array + 1)

    row = np.arange(3, dtype="float32")
    assert twice(host, add, (ones(3), row), (ones(3), np.stack([row, row]))) == [False]


def test_the_length_of_a_set(host):
    def count(x, items):
        return x + len(items)

    assert twice(host, count, (ones(2), {1, 2}), (ones(2), {1, 2})) == [True]
    Subject(count)(ones(2), {1, 2, 3})


def test_the_order_of_keys(host):
    def fold(x, table):
        for value in table.values():
            x = x * 2 + value
        return x

    x = ones(2)
    assert twice(host, fold, (x, {"a": 1, "b": 5}), (x, {"b": 5, "a": 1})) == [False]


def test_a_large_table_may_change_where_it_is_not_read(host):
    table = {f"word {n}": n for n in range(100)}
    other = dict(reversed(table.items()))
    x = ones(2)
    assert twice(host, lambda x, words: x + words["word 7"], (x, table), (x, other)) == [True]
