"""`optional`, symbols inside `each`, and `for`."""

import numpy as np
import pytest

SPEC = """
    frames:
      optional:
        signature: (x, bias=None)
        guards:
          x: {len: n}
          bias:
            all_of: [{optional: true}, {numpy: {shape: [n, own, own]}}]
            .ndim: {equals: 3}
        returns: bias is None
      required:
        signature: (x)
        guards: {x: {optional: false, type: int}}
      stack:
        signature: (first, *others)
        guards:
          first: {len: rows}
          others: {each: {numpy: {shape: [rows, width]}, "[0]": {len: width}}}
      listed:
        signature: (items)
        guards: {items: {each: {len: n, each: {len: n}}}}
      copies:
        signature: (x, mode)
        entries:
          - for: {kind: [int, float], mode: [sum, "1"]}
            guards: {x: {type: $kind}}
            where: mode == $mode
            entries:
              - for: {least: [10, -10]}
                name: ${kind}_${mode}_$least
                where: x >= $least and $least ** 2 == 100
                returns: ($kind, $mode, $least, "$$$least")
"""


@pytest.fixture(scope="module")
def guards(build):
    return build(SPEC)


def test_none_passes_optional_checks(guards):
    biases = [None, np.ones((2, 3, 3)), np.ones((2, 3, 4)), np.ones((1, 3, 3)), 0]
    assert [guards.optional("ab", bias) for bias in biases] == [True, False, None, None, None]
    assert [guards.required(None), guards.required(1)] == [None, 0]


def test_the_first_item_binds_a_symbol_for_the_others(guards):
    narrow, wide, tall = np.ones((2, 3)), np.ones((2, 4)), np.ones((3, 3))
    calls = [(), (narrow,), (wide, wide, wide), (wide, wide, narrow), (tall,), (0, wide)]
    assert [guards.stack("ab", *call) for call in calls] == [0, 0, 0, None, None, None]


def test_items_agree_in_any_container(guards):
    hits = [[], {}, {("a",)}, {1: ["ab", "cd"], 2: ["ef", "gh"]}]
    misses = [[["a"], ["ab", "cd"]], [["ab"]], "", iter([]), 3]
    assert list(map(guards.listed, hits + misses)) == [0] * 4 + [None] * 5


def test_for_makes_a_copy_for_each_combination(guards):
    assert guards.ENTRIES["copies"][:3] == ("int_sum_10", "int_sum_-10", "int_1_10")
    assert len(guards.ENTRIES["copies"]) == 8
    assert guards.copies(3, "sum") == (int, "sum", -10, "$-10")
    assert guards.copies(30.0, "1") == (float, "1", 10, "$10")
    assert guards.copies(3, 1) is None


def test_items_agree_with_the_first_by_name(build):
    f = build("""
        frames:
          f:
            signature: (*arrays)
            guards:
              arrays: {each: {numpy: {dtype: "arrays[0].dtype", shape: "arrays[0].shape"}}}
    """).f
    x = np.ones(2)
    assert [f(), f(x, x), f(x, np.ones(3)), f(x, x.astype("f4")), f(1, x)] == [0, 0, *[None] * 3]
