"""The rules of strict equality, and that an operand is a snapshot."""

import collections
import dataclasses
import struct
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from tables import one

NAN = float("nan")
PAYLOAD = struct.unpack("d", struct.pack("Q", 0xFFF8_0000_0000_0123))[0]
Point = collections.namedtuple("Point", "x y")
Ordered, deque = collections.OrderedDict, collections.deque
PADDED = np.dtype([("a", "u1"), ("b", "f8")], align=True)


class Real(float):
    pass


class Complex(complex):
    pass


class Rounded(float):
    def __eq__(self, other):
        return round(self) == round(other)

    __hash__ = float.__hash__


class Tags(set):
    pass


class Agreeable(list):
    def __eq__(self, other):
        return True

    def __iter__(self):
        return iter(())


class Answers:
    """Its `==` gives, or raises, what it was made with."""

    def __init__(self, answer):
        self.answer = answer

    def __eq__(self, other):
        if isinstance(self.answer, type):
            raise self.answer
        return self.answer

    def __hash__(self):
        return 0


@dataclasses.dataclass
class Config:
    n: object
    note: object = dataclasses.field(default=None, compare=False)


@dataclasses.dataclass(frozen=True, eq=False)
class Token:
    n: object


@dataclasses.dataclass
class Unset:
    n: int = dataclasses.field(init=False)


@dataclasses.dataclass
class Output(dict):
    n: int


@dataclasses.dataclass
class Group(set):
    n: int


def filled(container, items):
    container.update(items)
    return container


def moved():
    ordered = Ordered(a=1, b=2)
    ordered.move_to_end("a")
    return ordered


def objects(*items):
    array = np.empty(len(items), object)
    for place, item in enumerate(items):
        array[place] = item
    return array


def over_garbage(dtype, byte, value):
    """An array whose padding, if the assignment leaves any, is this byte."""
    array = np.frombuffer(bytearray([byte]) * np.dtype(dtype).itemsize, dtype)
    for name in array.dtype.names or ():
        array[name] = value
    if not array.dtype.names:
        np.multiply(np.array([value], dtype), 1, out=array)
    return array


SAME = Answers(RuntimeError)
THIRD = np.longdouble(1) / 3
RULES = {
    "zero in a tuple": ((0.0,), [(0.0,)], [(-0.0,), (0,)]),
    "nan in a list": ([NAN], [[float("nan")], [PAYLOAD]], [[0.0]]),
    "complex": (complex(0.0, NAN), [complex(0.0, PAYLOAD)], [complex(-0.0, NAN), 0j]),
    "float subclass": (Real(0.0), [Real(0.0)], [Real(-0.0), 0.0]),
    "nan subclass": ((Real(NAN),), [(Real(NAN),)], [(Real(1),), (NAN,)]),
    "complex subclass": (Complex(1, 0.0), [Complex(1, 0.0)], [Complex(1, -0.0), 1 + 0j]),
    "float with its own eq": (Rounded(1.1), [Rounded(0.9)], [Rounded(2), 1.1]),
    "named tuple": (Point(1, 2), [Point(1, 2)], [(1, 2), Point(1, 2.0)]),
    "list subclass": (Agreeable([1]), [Agreeable([1])], [Agreeable([2]), Agreeable(), [1]]),
    "deque": (deque([1, 2]), [deque([1, 2])], [deque([2, 1]), deque([1, 2.0]), [1, 2]]),
    "dict": ({1: [2]}, [{1: [2]}], [{True: [2]}, {1: [2.0]}, {1: [2], 2: 0}, Ordered({1: [2]})]),
    "ordered dict": (moved(), [Ordered(b=2, a=1)], [Ordered(a=1, b=2)]),
    "set": ({0, 8, "a"}, [{8, "a", 0}], [{False, 8, "a"}, {0, 8}, frozenset({0, 8, "a"})]),
    "set with like hashes": ({-1, -2}, [{-2, -1}], [{-1, -2.0}]),
    "set of nans": ({NAN, PAYLOAD, 1}, [{1, -NAN, NAN}], [{NAN, 1, 2}, {NAN, -NAN, PAYLOAD}]),
    "set of tuples": (frozenset({(NAN, 0.0)}), [frozenset({(-NAN, 0.0)})], [frozenset({(NAN, 0)})]),
    "set of dataclasses": ({Token(1), Token(2)}, [{Token(2), Token(1)}], [{Token(1), Token(1)}]),
    "large set": (set(range(50_000)), [set(range(49_999, -1, -1))], [set(range(1, 50_001))]),
    "set subclass": (Tags([0, 8]), [Tags([8, 0])], [Tags([0, 8.0]), {0, 8}]),
    "slice": (slice(1, None), [slice(1, None, None)], [slice(1.0, None), slice(1, None, 1)]),
    "range": (range(0), [range(0, 0, 1)], [range(1, 1), range(0, 0, 2)]),
    "dataclass": (Config([1]), [Config([1])], [Config([True]), Config([1], "note")]),
    "dataclass without eq": (Token(1), [Token(1)], [Token(1.0)]),
    "unset field": (Unset(), [Unset()], [Config(1)]),
    "dataclass type": (Config, [Config], [Token, Config(1)]),
    "dataclass and dict": (filled(Output(1), {1: 1}), [filled(Output(1), {1: 1})], [Output(1)]),
    "dataclass and set": (filled(Group(1), [0, 8]), [filled(Group(1), [8, 0])], [Group(1)]),
    "decimal": (Decimal("1.0"), [Decimal("1.0")], [Decimal("1.00"), Decimal("-1.0"), 1.0]),
    "decimal nan": (Decimal("sNaN"), [Decimal("sNaN")], [Decimal("NaN")]),
    "hashable": (Fraction(1, 2), [Fraction(2, 4)], [0.5, Fraction(1, 3)]),
    "eq gives True": (Answers(True), [Answers(True)], [Answers(1), Answers(np.True_)]),
    "eq raises": (SAME, [SAME], [Answers(RuntimeError)]),
    "eq stops iteration": ((SAME, 1), [(SAME, 1)], [(Answers(StopIteration), 2)]),
    "dtype": (np.dtype("<f4"), [np.dtype("<f4")], [np.dtype(">f4"), "float32", np.float32]),
    "array": (
        np.arange(3),
        [np.arange(3), np.array([0, 9, 1, 9, 2])[::2]],
        [np.tile(np.arange(3), (2, 1)), np.arange(3.0), np.arange(1, 4), [0, 1, 2]],
    ),
    "array of zeros": (np.zeros(2), [np.zeros(2)], [-np.zeros(2), np.zeros(2, "i8")]),
    "plain items": ([1, "a", 0.5], [[1, "a", 0.5]], [[True, "a", 0.5], [1, "a", Real(0.5)]]),
    "plain dict": ({1: 2, 3: 4}, [{1: 2, 3: 4}], [{3: 4, 1: 2}, {1: 2, 3: 4.0}, {1: 2}]),
    "vast array": (np.zeros(2), [np.zeros(2)], [np.broadcast_to(0.0, 2**50)]),
    "column order": (np.eye(2, k=1), [np.asfortranarray(np.eye(2, k=1))], [np.eye(2, k=1).T]),
    "empty array": (np.zeros((0, 2)), [np.ones((0, 2))], [np.zeros((2, 0)), np.zeros((0, 2), "i")]),
    "float array": (np.array([NAN, 0.0]), [np.array([PAYLOAD, 0.0])], [np.array([NAN, -0.0])]),
    "swapped floats": (np.array([NAN, 1], ">f4"), [np.array([-NAN, 1], ">f4")], [np.zeros(2)]),
    "complex array": (
        np.array([complex(5, NAN)] * 2),
        [np.array([complex(5, PAYLOAD)] * 2)],
        [np.array([complex(7, NAN)] * 2)],
    ),
    "bool array": (np.array([True]), [np.array([2], "u1").view(bool)], [np.array([False])]),
    "long double": (
        over_garbage("g", 0, THIRD),
        [over_garbage("g", 255, THIRD)],
        [np.array([np.nextafter(THIRD, 1)])],
    ),
    "structured": (
        over_garbage(PADDED, 0, 1),
        [over_garbage(PADDED, 255, 1)],
        [over_garbage(PADDED, 0, 2), np.ones(1, [("a", "u1"), ("c", "f8")])],
    ),
    "object array": (objects(1, [NAN]), [objects(1, [-NAN])], [objects(True, [NAN])]),
    "string array": (np.array(["a"]), [np.array(["a"])], [np.array(["a"], "U2"), np.array(["b"])]),
    "not a time": (
        np.array(["NaT"], "M8[s]"),
        [np.array(["NaT"], "M8[s]")],
        [np.zeros(1, "M8[s]")],
    ),
    "masked": (
        np.ma.array([1, 2], mask=[0, 1]),
        [np.ma.array([1, 2], mask=[0, 1])],
        [np.ma.array([1, 2]), np.ma.array([1, 2], mask=[1, 0]), np.array([1, 2])],
    ),
    "integer scalar": (np.int32(1), [np.int32(1)], [1, np.int64(1), np.array(1, "i4")]),
    "float scalar": (np.float64(0), [np.float64(0)], [np.float64(-0.0), 0.0, np.float32(0)]),
    "nan scalar": (np.float16("nan"), [-np.float16("nan")], [np.float16(0)]),
    "time scalar": (np.timedelta64(1, "m"), [np.timedelta64(1, "m")], [np.timedelta64(60, "s")]),
}


@pytest.fixture
def against(build):
    """Makes a guard that applies one check to an operand."""

    def against(operand, check="equals: !py operand"):
        return build(one(check, "externs: [operand]"), operand=operand).f

    return against


@pytest.mark.parametrize(("operand", "hits", "misses"), RULES.values(), ids=RULES)
def test_rule(against, operand, hits, misses):
    guard = against(operand)
    assert [guard(value) for value in [operand, *hits]] == [0] * (1 + len(hits))
    assert [guard(value) for value in misses] == [None] * len(misses)


CHANGES = {
    "list": (lambda: [[1]], lambda value: value[0].append(2)),
    "in a tuple": (lambda: ([1],), lambda value: value[0].clear()),
    "dict": (lambda: {"a": 1}, lambda value: value.update(a=2)),
    "set": (lambda: {1}, lambda value: value.add(2)),
    "deque": (lambda: deque([1]), lambda value: value.pop()),
    "dataclass": (lambda: Config(1), lambda value: setattr(value, "n", 2)),
    "array": (lambda: np.zeros(1), lambda value: value.fill(1)),
    "object array": (lambda: objects([1]), lambda value: value[0].append(2)),
}


@pytest.mark.parametrize(("make", "change"), CHANGES.values(), ids=CHANGES)
def test_operand_is_a_snapshot(against, make, change):
    operand = make()
    equals, contains = against(operand), against(operand, "contains: [!py operand]")
    change(operand)
    assert [equals(make()), equals(operand)] == [0, None]
    assert [contains([make()]), contains([operand])] == [0, None]


@pytest.mark.parametrize("operand", [object(), NAN, Real(NAN), Token(1), (Token(1), [NAN])])
def test_contains_finds_what_only_identity_can(against, operand):
    assert against(operand, "contains: [!py operand]")([operand]) == 0
    assert against(operand, "lacks: [!py operand]")([operand]) is None


@pytest.mark.parametrize("check", ["equals: !py operand", "contains: [!py operand]"])
def test_unhashable_or_cyclic_operand_is_refused(against, check):
    cycle = [1]
    cycle.append({"again": cycle})
    with pytest.raises(ValueError, match="contains itself"):
        against(cycle, check)
    with pytest.raises(TypeError, match="unhashable bytearray"):
        against([bytearray()], check)


def test_shared_part_is_no_cycle_and_a_cyclic_value_is_a_miss(against):
    part, cycle = [1], []
    cycle += [cycle, cycle]
    guard = against([part, part])
    assert [guard([[1], [1]]), guard(cycle)] == [0, None]


def test_fields_over_a_number_make_another_dtype(against):
    plain = np.arange(3, dtype="i4")
    coloured = plain.view((np.int32, [(name, "u1") for name in "rgba"]))
    for operand, other in ((plain, coloured), (coloured, plain)):
        assert [against(operand)(operand.copy()), against(operand)(other)] == [0, None]


def test_list_that_shrinks_while_it_is_compared_is_a_miss(against):
    class Popping:
        __hash__ = object.__hash__

        def __eq__(self, other):
            del value[1:]
            return True

    value = [Popping(), 2]
    assert against([Popping(), 3])(value) is None
