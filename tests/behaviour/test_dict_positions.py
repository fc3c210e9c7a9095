"""`list(dict.values(x))[n]`, which C reads natively."""

import collections

import pytest

CHECKS = "".join(f"      list(dict.values(x))[{n}]: {{equals: {n}}}\n" for n in range(30))
SPEC = f"frames:\n  f:\n    signature: (x)\n    guards:\n{CHECKS}"


def numbered(kind=dict):
    return kind((object(), n) for n in range(30))


def move_first_to_the_end(x):
    key = next(iter(x))
    x[key] = x.pop(key)


@pytest.mark.parametrize(
    "change", [dict.clear, dict.popitem, move_first_to_the_end, lambda x: x.update({[*x][7]: 0})]
)
def test_a_change_is_seen(build, change):
    f, x = build(SPEC).f, numbered()
    assert {f(x) for _ in range(20)} == {0}
    change(x)
    assert f(x) is None


def test_the_order_is_that_of_the_dict_itself(build):
    with_gap, ordered = {"gone": 9} | numbered(), numbered(collections.OrderedDict)
    del with_gap["gone"]
    ordered.move_to_end(next(iter(ordered)))
    instance = type("Instance", (), {})()
    vars(instance).update({f"n{n}": n for n in range(30)})
    f = build(SPEC).f
    assert {f(x) for x in (with_gap, ordered, vars(instance)) for _ in range(20)} == {0}
    assert [f(list(range(30))), f(None)] == [None, None]
