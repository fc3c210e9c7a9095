"""What each check accepts and refuses."""

import collections
import enum
import fractions
import types

import numpy as np
from tables import table_test

NS = types.SimpleNamespace
NAN = float("nan")
Color = enum.Enum("Color", "RED GREEN")
Level = enum.IntEnum("Level", "LOW HIGH")
Point = collections.namedtuple("Point", "x y")


class Text(str):
    pass


class Hostile:
    """Everything that can be asked of it raises."""

    def refuse(self, *args):
        raise RuntimeError

    __len__ = __bool__ = __contains__ = __repr__ = __eq__ = __getattr__ = __getitem__ = refuse
    __hash__ = object.__hash__


class Impostor:
    __class__ = int


class LyingList(list):
    def __iter__(self):
        return iter([1])

    def __getitem__(self, place):
        return 1

    def __len__(self):
        return 2


class LyingDict(dict):
    def values(self):
        return [1]

    def __iter__(self):
        return iter(["a", "b"])


class Endless(collections.abc.Mapping):
    """Has the keys a, b, c, and must not be asked for a fourth."""

    def __iter__(self):
        yield from "abc"
        raise SystemExit

    def __len__(self):
        return 2

    def __getitem__(self, key):
        return 0


class Stream:
    def __contains__(self, item):
        return item == "k"

    def __next__(self):
        raise SystemExit


test_equals = table_test(
    [
        ("equals: 1", [1], [True, 1.0, "1", np.int64(1), Level.LOW, 2**64 + 1, Hostile()]),
        ("equals: 0", [0], [False, 0.0, None, 2**64]),
        ("equals: -1", [-1], [1, -2, 2**64 - 1, 2**70, None]),
        ("equals: true", [True], [1, np.True_, False]),
        ("equals: 0.0", [0.0], [-0.0, 0, False, np.float64(0)]),
        ("equals: -0.0", [-0.0], [0.0, 0]),
        ("equals: .nan", [NAN, float("nan"), -NAN], [0.0, None, np.float64("nan")]),
        ("equals: -.inf", [float("-inf")], [float("inf"), NAN]),
        ("equals: 1e-5", [1e-5], ["1e-5"]),
        ("equals: no", ["no", "".join("no")], [False, Text("no"), b"no", "n", "not"]),
        ("equals: ''", [""], [b"", None, " "]),
        (r'equals: "é\U0001F600\"\\??/*/"', ['é\U0001f600"\\??/*/'], ["é", "e"]),
        (r'equals: "a\0b"', ["a\0b"], ["a", "a\0c"]),
        ('equals: b"x"', [b"x"], ["x", bytearray(b"x"), b"xx"]),
        ("equals: None", [None], ["None", 0]),
        ("equals: 2j", [2j], [2, complex(-0.0, 2), -2j]),
        ("equals: (1, 2)", [(1, 2)], [(1.0, 2), (True, 2), [1, 2], (1, 2, 3), (1,), Point(1, 2)]),
        ("equals: ()", [()], [[], (0,), ""]),
        ("equals: [1, [2.0, a]]", [[1, [2.0, "a"]]], [[1, [2, "a"]], [1, (2.0, "a")], [1]]),
        ("equals: {a: 1, b: 2}", [{"a": 1, "b": 2}], [{"b": 2, "a": 1}, {"a": 1}]),
        ("equals: !py complex(5, float('nan'))", [complex(5, NAN)], [complex(7, NAN)]),
        ("equals: 1180591620717411303424", [2**70], [0, -1, float(2**70), 2**70 + 1]),
        ("equals: 9223372036854775807", [2**63 - 1], [2**63, -1, 2**70]),
        ("equals: -9223372036854775808", [-(2**63)], [2**63, -(2**63) - 1, -(2**70)]),
        ("equals: !py Color.RED", [Color.RED], [Color.GREEN, 1]),
        ("in: [fast, 2]", ["fast", 2], [2.0, "slow", [], Text("fast"), Hostile()]),
        ("in: [0, 1, 2, 3, 5, 8, 13]", [0, 5, 13], [False, True, 4, -1, 2**64, 1.0]),
        ("in: [a, b, c, d, e, f]", ["a", "f"], ["g", Text("a"), b"a", {}]),
        ("in: [None, false, 0.0, .nan]", [None, False, 0.0, NAN], [0, True, -0.0]),
        ("in:\n- (1, 2)\n- [3]\n- !py Color.RED", [(1, 2), [3], Color.RED], [(3,), [1, 2]]),
    ],
    Color=Color,
)

test_type_and_identity = table_test(
    [
        ("type: int", [3], [True, Impostor(), int]),
        ("type: type(None)", [None], [0, type(None)]),
        ("type: type", [int], [3, Color]),
        ("type: fractions.Fraction", [fractions.Fraction(1)], [1]),
        ("type: Color", [Color.RED], [Level.LOW, Color]),
        ("isinstance: int", [3, True, Level.LOW, Impostor()], [1.0]),
        ("isinstance: (int, str)", [True, "a"], [1.0]),
        ("isinstance: int | None", [1, None], ["a"]),
        ("isinstance: abc.Sized", [[], "a"], [1]),
        ("is: null", [None], [False, 0]),
        ("is: true", [True], [1, False]),
        ("is_not: None", [0, False, Hostile()], [None]),
        ("is: Color.RED", [Color.RED], [Color.GREEN, None]),
        ("is_not: Color.RED", [Color.GREEN, None], [Color.RED]),
        ("is: len", [len], [abs]),
        ("is: Ellipsis", [...], [None]),
    ],
    "imports: [fractions, collections.abc as abc]",
    Color=Color,
)

test_protocols = table_test(
    [
        ("len: 2", [{1, 2}, "ab", {1: 0, 2: 0}, LyingList(), np.zeros(2)], [[1], 7, Hostile()]),
        ("len: _", [[], "abc"], [7, iter([])]),
        ("len: 0", [(), range(0)], [range(2**70), None]),
        ("len: x[0]", [[1], [2, 0], [True], [2.0, 0]], [[], [2], ["a"]]),
        ("{len: n, '[0]': {len: 2 * n}}", [["ab"], ["abcd", 0]], [["a"], ["ab", 0]]),
        (
            "keys: [a, b]",
            [{"a": 0, "b": 0}, collections.OrderedDict(a=0, b=0), LyingDict()],
            [{"b": 0, "a": 0}, ["a", "b"], {"a": 0}, {Text("a"): 0, "b": 0}, Endless()],
        ),
        ("keys: [1]", [{1: 0}, types.MappingProxyType({1: 0})], [{True: 0}, {1.0: 0}, {1}]),
        ("keys: []", [{}, collections.UserDict()], [{1: 0}, [], None]),
        ("has_attr: [a, b]", [NS(a=None, b=0)], [NS(a=0), NS(b=0), Hostile()]),
        ("no_attr: [hook]", [NS(), 1], [NS(hook=None), Hostile()]),
        ("no_attr: [a, b]", [NS(c=0)], [NS(a=0), NS(b=0)]),
        ("contains: [k, j]", ["jk", {"k": 0, "j": 0}, ("k", "j")], [{"k"}, 3, Hostile()]),
        ("contains: [k]", [["k"]], [Stream(), iter("k"), b"k"]),
        ("contains: [1]", [[1.0], {True}, range(3)], [[2], "1"]),
        ("contains: [[1]]", [[[1]], ([1.0],)], [[1], {1}, {}]),
        ("lacks: [k]", [{}, ["j"]], [{"k": 0}, 3, iter("j"), Hostile()]),
        ("lacks: [k, j]", ["i"], ["k", "j"]),
        ("truthy: true", [1, "a", [0], NAN], [0, "", None, Hostile(), np.zeros(2)]),
        ("truthy: false", [0, -0.0, (), None], [1, NS(), Hostile(), np.zeros(2)]),
        ("repr: '[1, 2]'", [[1, 2]], [(1, 2), "[1, 2]", Hostile()]),
    ]
)

test_nested_checks = table_test(
    [
        (
            "each: {type: int}",
            [[], (1, 2), {"a": 1}, {1}, frozenset({1}), Point(1, 2), LyingList([2])],
            [[1, True], iter([1]), "a", "", range(2), collections.deque([1]), {1: "a"}, {"a"}],
        ),
        ("each: {equals: 1}", [LyingList([1]), LyingDict(a=1)], [LyingList([2]), LyingDict(a=2)]),
        ("each: {}", [[], [None]], [None]),
        ("each: {each: {len: 1}}", [[["a"], ()], {0: {"b"}}], [[["a"], ["bb"]], ["a"]]),
        ("each: {.a: {is: None}}", [[NS(a=None)] * 2], [[NS(a=None), NS(a=0)], [NS()]]),
        ("{len: n, each: {len: n}}", [[], ["a"], ["ab", "cd"]], [["ab"], ["ab", "c"]]),
        ("each: {len: 'len(x[0])'}", [[], ["ab", "cd"]], [["a", "cd"], {"k": "a"}]),
        ("any_of: [{is: None}, {len: 1}]", [None, "a"], [0, "ab"]),
        ("type: str\nany_of: [{equals: 0}, {equals: a}]", ["a"], [0, "b"]),
        ("type: str\nin: [0, 0.0, a]", ["a"], [0, 0.0]),
        ("any_of: [{len: 1}, {equals: 7}]", [7, "a"], [8, Hostile()]),
        ("any_of: [{.a: {}, len: 9}, {.a: {equals: 1}}]", [NS(a=1)], [NS(a=2), NS()]),
        ("any_of: [{.a: {}}, {no_attr: [a]}]", [NS(), NS(a=1)], [Hostile()]),
        ("any_of: [{each: {is: None}}, {any_of: [{type: int}]}]", [[None], 1], [[1], None]),
        ("each: {any_of: [{is: None}, {len: 1}]}", [[None, "a"]], [[None, 1]]),
        (".a.b: {is: true}", [NS(a=NS(b=True))], [NS(), NS(a=None), NS(a=NS(b=1))]),
        ("'[-1]': {}", [[0], {-1: 0}, "a"], [[], (), None, {0: 0}, Hostile()]),
        ("'[1]': {equals: 1}", [[0, 1], (0, 1), {True: 1}, LyingList(), b"\0\1"], [[1], (1,)]),
        ("'[1:]': {equals: [2]}", [[1, 2]], [[2], (1, 2), None]),
        ("'[0, 1]': {}", [{(0, 1): 0}, np.zeros((1, 2))], [[[0, 0]], np.zeros((1, 1))]),
        ("'[x[0]]': {equals: a}", [[1, "a"], [-1, "a"], [True, "a"]], [[2, "a"], [2**70, "a"]]),
        (".upper(): {equals: A}", ["a"], ["b", b"a", 1]),
        (".split(sep='-'): {len: 2}", ["a-b"], ["a b"]),
    ]
)
