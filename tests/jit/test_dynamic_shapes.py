import numpy as np
import pytest
from specialising import compiles, ignore, specialised

ones = np.ones


def widening(told):
    def dynamic(fn, shapes, *arrays):
        told.append([shapes[array] for array in arrays])
        return fn

    return dynamic


def test_only_the_dimensions_that_differ_become_dynamic():
    told = []
    kernel = specialised(lambda x, y: None, dynamic=widening(told))
    calls = [((2, 8), 2), ((3, 8), 3), ((9, 8), 9), ((9, 8), 4), ((1, 8), 0), ((2, 5), 2)]
    outcomes = [compiles(kernel, ones(x), ones(y)) for x, y in calls]
    assert outcomes == [True, True, False, True, False, True]
    assert told == [[("n0", 8), ("n0",)], [("n0", 8), ("n1",)], [("n0", "n1"), ("n2",)]]
    assert len(kernel.cache) == 1


def test_a_different_rank_becomes_any_rank(primed):
    told = []
    kernel = primed(ignore, ones(2), dynamic=widening(told))
    assert compiles(kernel, ones((2, 2))) and kernel.cache.warm()
    assert not any(compiles(kernel, ones(shape)) for shape in [(), 2, (3, 4, 5)])
    assert told == [[None]]


@pytest.mark.parametrize("other", [ones(3, "f4"), ones(6)[::2], [1.0]])
def test_any_other_difference_prevents_a_merge(other):
    told = []
    kernel = specialised(ignore, dynamic=widening(told))
    kernel(ones(2))
    kernel(other)
    assert (told, len(kernel.cache)) == ([], 2)


def test_a_merged_entry_keeps_its_layout():
    kernel = specialised(ignore, dynamic=widening([]))
    views = [ones(size)[::step] for size, step in [(4, 2), (6, 2), (8, 2), (4, 1), (9, 3)]]
    assert [compiles(kernel, view) for view in views] == [True, True, False, True, True]


def test_an_alias_has_the_shape_of_its_array():
    told = []
    kernel = specialised(lambda x, y: None, dynamic=widening(told))
    for x in (ones(2), ones(3)):
        kernel(x, x)
    assert told == [[("n0",), ("n0",)]]


def test_a_failed_merge_changes_nothing():
    kernel = specialised(ignore, dynamic=lambda fn, shapes, x: 1 / 0)
    kernel(ones(2))
    before = kernel.cache.entries
    with pytest.raises(ZeroDivisionError):
        kernel(ones(3))
    assert kernel.cache.entries == before and not compiles(kernel, ones(2))


def test_a_declined_merge_compiles_for_the_one_shape():
    kernel = specialised(ignore, dynamic=lambda fn, shapes, x: None)
    assert [compiles(kernel, ones(n)) for n in (2, 3, 2, 3, 4)] == [True, True, False, False, True]


def test_a_compiler_returns_what_it_assumed(primed):
    def dynamic(fn, shapes, x):
        is_large = fn(x)
        return lambda x: is_large, ["n0 > 4" if is_large else "n0 <= 4"]

    kernel = primed(lambda x: len(x) > 4, ones(2), dynamic=dynamic)
    sizes = [3, 4, 8, 9, 1, 2, 5]
    assert [kernel(ones(n)) for n in sizes] == [n > 4 for n in sizes]
    assert kernel.cache.compiles == 3


@pytest.mark.parametrize("condition", ["n1 > 4", "n0 >", 4])
def test_a_bad_condition_is_refused(condition):
    kernel = specialised(ignore, dynamic=lambda fn, shapes, x: (fn, [condition]))
    kernel(ones(2))
    with pytest.raises(ValueError, match=r"names no dimension|is not an expression"):
        kernel(ones(3))
