"""Which entry wins: order, nesting, symbols, `distinct`, and runs of like entries."""

import enum
import types

import pytest
from tables import guards_fixture

NS = types.SimpleNamespace
Level = enum.IntEnum("Level", "LOW HIGH")


class Text(str):
    pass


def like_entries(name, signature, entries):
    lines = "".join(f"          - {entry}\n" for entry in entries)
    return f"      {name}:\n        signature: {signature}\n        entries:\n{lines}"


def constants(name, texts):
    return like_entries(name, "(x)", [f"guards: {{x: {{equals: {text}}}}}" for text in texts])


MIXED = ["1", "true", "1.0", "a", 'b"a"', "None", "0", "false", "0.0", "-0.0", "'1'", str(2**70)]
SPARSE = [-(2**63), -1, 0, 7, 2**31, 2**62, 2**63 - 1, 2**63, 2**64 + 7]
GRID = [(n, mode) for n in range(8) for mode in "abcd"]
DEPTH = 30


def deep():
    node = "{name: bottom}"
    for level in reversed(range(DEPTH)):
        node = f"{{guards: {{'x[{level}]': {{truthy: true}}}}, entries: [{node}, {{}}]}}"
    return like_entries("deep", "(x)", [node])


guards = guards_fixture(
    """
    frames:
      tree:
        signature: (x, /, n=1, *, mode="a")
        guards:
          x: {len: size}
        entries:
          - guards:
              mode: {equals: a}
            entries:
              - name: big
                where: [n ** 2 > 20]
              - name: even
                where: [size % 2 == 0]
          - name: half
            where: [n * 0.5 > 2]
      always:
        signature: ()
      never:
        signature: (x)
        entries: []
      hollow:
        signature: (x)
        entries:
          - {guards: {x: {type: int}}, entries: []}
          - {name: named, guards: {x: {equals: 1}}}
          - {}
      written_backwards:
        signature: (x, y)
        where: [n > 1]
        distinct: [x, y]
        guards:
          x: {len: n}
      siblings:
        signature: (x, y, z)
        entries:
          - guards: {x: {len: n}, z: {len: n}}
          - guards: {y: {len: n}, z: {len: n}}
      indexed:
        signature: (x, y, table)
        entries:
          - guards: {x: {len: n}, "table[n]": {equals: hit}}
          - guards: {y: {len: n}, "table[n]": {equals: hit}}
      shadowing:
        signature: (len, x)
        entries:
          - guards: {x: {len: max}}
            where: [max == len]
          - where: ["max(x) == len"]
      pair:
        signature: (x, y)
        distinct: [x, y]
      many:
        signature: (x, y)
        distinct: [x, y, x.a, y.a]
      temporaries:
        signature: (x)
        distinct: [x.copy(), list(x), "x[:]"]
    """.rstrip(" ")
    + constants("dense", range(64))
    + constants("sparse", SPARSE)
    + constants("words", [f"w{n}" for n in range(40)])
    + constants("mixed", MIXED)
    + like_entries(
        "grid",
        "(n, options)",
        [f"guards: {{n: {{equals: {n}}}, options.mode: {{equals: {m}}}}}" for n, m in GRID],
    )
    + like_entries(
        "interrupted",
        "(x, y)",
        [
            *(f"guards: {{x: {{equals: {n}}}, y: {{is: None}}}}" for n in range(5)),
            "guards: {y: {truthy: true}}",
            *(f"guards: {{x: {{in: [{n}, {n + 1}]}}}}" for n in range(3, 8)),
            "{}",
        ],
    )
    + deep()
)


def test_first_entry_wins(guards):
    assert guards.ENTRIES["tree"] == ("big", "even", "half")
    tree = guards.tree
    assert [tree("ab", 5), tree("ab"), tree("ab", n=5, mode="b"), tree("a")] == [0, 1, 2, None]


def test_exception_fails_only_its_entry(guards):
    assert guards.tree("ab", n=None) == 1


def test_empty_nodes(guards):
    assert [guards.always(), guards.never(1), guards.hollow(1), guards.hollow(2)] == [0, None, 0, 1]
    assert guards.ENTRIES["always"] == ("entry_0",)
    assert guards.ENTRIES["never"] == ()
    assert guards.ENTRIES["hollow"] == ("named", "entry_1")


def test_guards_come_first_however_a_node_is_written(guards):
    guard, x = guards.written_backwards, [1, 2]
    assert [guard(x, 0), guard(x, x), guard([1], 0)] == [0, None, None]


def test_symbol_belongs_to_its_path(guards):
    assert [guards.siblings("a", "bb", z) for z in ("c", "cc", "ccc")] == [0, 1, None]


def test_read_that_names_a_symbol_follows_its_value(guards):
    assert guards.indexed("", "a", ["miss", "hit"]) == 1
    assert guards.indexed("abc", "a", ["miss", "hit"]) == 1


def test_parameters_and_symbols_shadow_builtins(guards):
    assert [guards.shadowing(n, [5, 7]) for n in (2, 7, 5)] == [0, 1, None]


def test_distinct(guards):
    x, y = NS(a=[]), NS(a=[])
    assert [guards.pair([], []), guards.pair(x, x), guards.pair(None, None)] == [0, None, None]
    assert guards.many(x, y) == 0
    assert [guards.many(x, other) for other in (x, NS(a=x), NS(a=x.a), NS())] == [None] * 4


def test_distinct_sources_are_alive_together(guards):
    assert guards.temporaries([1]) == 0


def test_entries_that_differ_in_an_int(guards):
    assert [guards.dense(n) for n in range(64)] == list(range(64))
    assert [guards.sparse(n) for n in SPARSE] == list(range(len(SPARSE)))


@pytest.mark.parametrize(
    "x", [-2, 64, 2**32 + 7, 2**64, True, False, 7.0, Level.LOW, "7", [], None]
)
def test_value_that_only_resembles_an_int(guards, x):
    assert [guards.dense(x), guards.sparse(x)] == [None, None]


def test_entries_that_differ_in_a_string(guards):
    assert [guards.words(f"w{n}") for n in range(40)] == list(range(40))
    assert [guards.words(x) for x in ("w40", "", Text("w1"), b"w1", [], 1)] == [None] * 6


def test_equal_constants_of_different_types(guards):
    values = [1, True, 1.0, "a", b"a", None, 0, False, 0.0, -0.0, "1", 2**70]
    assert [guards.mixed(x) for x in values] == list(range(len(MIXED)))


def test_entries_that_differ_in_two_constants(guards):
    assert [guards.grid(n, NS(mode=mode)) for n, mode in GRID] == list(range(len(GRID)))
    assert [guards.grid(8, NS(mode="a")), guards.grid(1, NS(mode="e"))] == [None, None]
    assert guards.grid(1, NS()) is None


def test_order_survives_overlapping_constants(guards):
    assert [guards.interrupted(n, None) for n in range(10)] == [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]
    assert [guards.interrupted(n, 0) for n in range(10)] == [11, 11, 11, 6, 6, 7, 8, 9, 10, 11]
    assert {guards.interrupted(n, 1) for n in range(10)} == {5}


def test_deep_tree(guards):
    answers = [guards.deep([1] * ones) for ones in range(DEPTH + 1)]
    assert answers == [None, *range(DEPTH, 1, -1), 0]
