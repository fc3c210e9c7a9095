"""Long lists, and many entries that differ in a composite or a live object, are looked up."""

import dataclasses
import enum
import gc

import pytest
from tables import table_test

COUNT = 13
NAMES = [f"k{place}" for place in range(COUNT)]


class Pair(tuple):
    pass


class Key(str):
    pass


def listed(tuples):
    return ", ".join(f"!py '{one}'" for one in tuples)


test_long_lists = table_test(
    [
        (f"in: {[*range(1, 40)]}", [1, 39], [0, 40, True, 1.0, 2**70]),
        (f"in: {[n + 0.5 for n in range(40)] + [0.0]}", [0.5, 0.0], [-0.0, 1, float("nan")]),
        (
            f"in: [{listed((n, None) for n in range(6))}]",
            [(0, None), (5, None)],
            [(6, None), (True, None), (1.0, None), (1, []), [1, None], Pair((1, None)), (1,), 1],
        ),
        (
            f"in: [a, {listed((n, n / 2) for n in range(6))}, !py (), 1]",
            ["a", 1, (), (0, 0.0), (2, 1.0)],
            [(0, -0.0), (2, 1), (2.0, 1.0), (1, 1.0), "b"],
        ),
    ]
)

test_nested_literals = table_test(
    [
        ("equals: ((1, 2), [None])", [((1, 2), [None])], [((1, 2.0), [None]), ((1, 2), (None,))]),
        ("equals: {}", [{}], [{"a": 1}, [], set()]),
        (
            "equals: {a: 1, b: {c: -0.0}}",
            [{"a": 1, "b": {"c": -0.0}}],
            [
                {"b": {"c": -0.0}, "a": 1},
                {"a": 1, "b": {"c": 0.0}},
                {Key("a"): 1, "b": {"c": -0.0}},
                {"a": 1, "b": {"c": -0.0}, "d": 1},
                {"a": 1},
            ],
        ),
    ]
)


@pytest.fixture
def among(build):
    """Makes a guard with an entry for each operand. Entry n also needs `y` to be at most n."""

    def among(check, operands):
        entries = "".join(
            f"\n    - {{guards: {{x: {{{check} {name}}}}}, where: y <= {place}}}"
            for place, name in enumerate(NAMES)
        )
        text = f"externs: {NAMES}\nframes:\n  f:\n    signature: (x, y=0)\n    entries:{entries}"
        return build(text, **dict(zip(NAMES, operands, strict=True))).f

    return among


def classes():
    return [type(name, (), {}) for name in NAMES]


OPERANDS = {
    "classes": classes,
    "enum": lambda: [*enum.Enum("Mode", NAMES)],
    "int enum": lambda: [*enum.IntEnum("Mode", NAMES)],
    "str enum": lambda: [*enum.Enum("Mode", {name: name for name in NAMES}, type=str)],
    "numbers": lambda: [1, True, 1.0, "1", None, *range(2, COUNT - 3)],
}


@pytest.mark.parametrize("check", ["is:", "equals: !py"])
@pytest.mark.parametrize("make", OPERANDS.values(), ids=OPERANDS)
def test_each_operand_finds_its_entry(among, check, make):
    operands = make()
    guard = among(check, operands)
    assert [*map(guard, operands)] == [*range(COUNT)]
    assert [guard(operands[3], 4), guard(object()), guard([]), guard("k0")] == [None] * 4


@pytest.mark.parametrize("check", ["type:", "is:", "equals: !py"])
def test_operands_that_are_one_object_keep_their_turns(among, check):
    kinds = classes()
    kinds[11] = kinds[7] = kinds[2]
    guard, x = among(check, kinds), kinds[2]() if check == "type:" else kinds[2]
    assert [guard(x, y) for y in (2, 3, 8, 12)] == [2, 7, 11, None]


def test_dead_operand_matches_nothing_at_its_address(among):
    kinds = classes()
    guard, last = among("type:", kinds), kinds.pop()
    kinds.clear()
    gc.collect()
    assert [guard(kind()) for kind in classes()] == [None] * COUNT
    assert guard(last()) == COUNT - 1


def test_equal_object_need_not_be_the_operand(among):
    assert among("equals: !py", [*map(Key, NAMES)])(Key("k5")) == 5
    token = dataclasses.make_dataclass("Token", ["n"], eq=False)
    assert among("equals: !py", [*classes()[1:], token(1)])(token(1)) == COUNT - 1


def test_class_may_gain_and_lose_its_equality(among):
    kind = type("Kind", (), {"__eq__": lambda self, other: True, "__hash__": object.__hash__})
    operands = [kind() for _ in NAMES]
    guard, equality = among("equals: !py", operands), kind.__eq__
    del kind.__eq__
    assert [guard(operands[9]), guard(kind())] == [9, None]
    kind.__eq__ = equality
    assert [guard(operands[9]), guard(kind(), 4)] == [0, 4]


def test_no_descriptor_of_an_unrelated_class_runs(among):
    class Noting:
        def __get__(self, instance, owner):
            reads.append(owner)

    reads, kind = [], type("Kind", (), {"__eq__": Noting()})
    assert among("equals: !py", OPERANDS["enum"]())(kind()) is None
    assert not reads
