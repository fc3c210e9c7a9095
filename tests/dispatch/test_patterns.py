"""Specs that differ only in constants and names share a build, and keep their own meaning."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import guardgen
from guardgen.emit import generate_pattern
from guardgen.pattern import extract
from guardgen.plan.terms import interning


def spec_of(guards, where="True", signature="(x, y=None)"):
    text = (
        f"frames:\n f:\n  signature: {signature}\n  guards:\n   {guards}\n  where: |\n   {where}\n"
    )
    return guardgen.loads(text)


def pattern_of(*parts):
    return extract(spec_of(*parts))[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x: {equals: 1}", "x: {equals: -7}"),
        ("x: {equals: a}", "x: {equals: ''}"),
        ("x: {equals: 0.5}", "x: {equals: 2.5}"),
        ("x: {is: true}", "x: {is: false}"),
        ("x: {equals: [1, [a, 1]]}", "x: {equals: [2, [b, 3]]}"),
        ("x: {in: [1, 2]}", "x: {in: [5, 1]}"),
        ("x: {len: 0}", "x: {len: 9}"),
        ("x: {repr: a}", "x: {repr: b}"),
        ("x: {keys: [a, b]}", "x: {keys: [c, d]}"),
        ("x: {type: OSError}", "x: {type: KeyError}"),
        ("x['a']: {}", "x['b']: {}"),
        ("x.layers[0].shape[0]: {equals: 0}", "x.layers[5].shape[0]: {equals: 8}"),
        (
            "x: {numpy: {dtype: int8, shape: [2, 2], strides: [2, 1], writeable: true}}",
            "x: {numpy: {dtype: float64, shape: [1, 3], strides: [1, 1], writeable: false}}",
        ),
    ],
)
def test_constants_are_not_in_the_pattern(one, other):
    assert pattern_of(one) == pattern_of(other)


def test_nor_are_names_bounds_and_defaults():
    one = pattern_of("x: {len: n}", "2 <= n < 9 and y == 'a'", "(x, y='a')")
    assert one == pattern_of("p: {len: m}", "3 <= m < 5 and q == 'b'", "(p, q=[1])")


@pytest.mark.parametrize(
    "other", ["x: {equals: 1.0}", "x: {equals: true}", "y: {equals: 1}", "x.a: {equals: 1}"]
)
def test_types_and_sources_are(other):
    assert pattern_of("x: {equals: 1}") != pattern_of(other)


def test_no_text_reaches_the_generated_code():
    checks = "{equals: made-up, in: [made-up-too, b'made-up'], repr: made-up, keys: [made-up]}"
    spec = spec_of(f"x['made-up']: {checks}", "y('made-up') != b'made-up'", "(x, y='made-up')")
    pattern, _ = extract(spec)
    assert b"made-up" not in pickle.dumps(pattern)
    assert not any("made-up" in text for text in generate_pattern(pattern).files.values())


def test_holes_that_happen_to_agree_or_to_clash():
    """The planner must not take two holes for different values, nor a hole and a constant."""
    lengths = ", ".join(f"{{guards: {{x: {{len: {n}}}}}}}" for n in (5, 2, 7, 1, 0))
    frames = {
        "agree": "{guards: {x: {len: 2, equals: [1, 1]}}, where: len(x) == 2}",
        "clash": "{guards: {x: {len: 3, in: [[1, 1], a]}}}",
        "table": f"{{entries: [{lengths}]}}",
    }
    text = ", ".join(f"{name}: {{signature: (x), {tree[1:]}" for name, tree in frames.items())
    guards = guardgen.compile(guardgen.loads(f"frames: {{{text}}}"), "c")
    assert (guards.agree([1, 1]), guards.clash([1, 1])) == (0, None)
    assert [guards.table([0] * n) for n in range(8)] == [4, 3, 1, None, None, 0, None, 2]


def test_each_binding_has_its_own_constants_and_names(tmp_path, monkeypatch):
    monkeypatch.setenv("GUARDGEN_CACHE_DIR", str(tmp_path))
    text = "frames: {%s: {signature: '(%s, mode=%r)', guards: {%s: {numpy: {dtype: %s}}}}}"
    first = guardgen.compile(guardgen.loads(text % ("f", "x", 1, "x", "int8")), "c").f
    monkeypatch.setenv("CC", "no-such-cc")
    second = guardgen.compile(guardgen.loads(text % ("g", "y", 2, "y", "float32")), "c").g
    ints, floats = np.zeros(1, "int8"), np.zeros(1, "float32")
    assert [first(x=ints), first(floats), second(ints), second(y=floats)] == [0, None, None, 0]
    assert (second.__name__, str(inspect.signature(second))) == ("g", "(y, mode=2)")
    with pytest.raises(TypeError, match=r"g\(\) is missing the argument 'y'"):
        second()


@pytest.mark.parametrize("source", ["0 < n < 3", "n == 1 or n == 2", "not n % 3 == 0"])
def test_a_condition_that_is_compared_with_a_hole(source):
    guard = guardgen.compile(spec_of(f"x: {{len: n}}\n   {source}: {{equals: true}}"), "c").f
    assert [guard([0] * n) for n in range(4)] == [None, 0, 0, None]


def test_threads_do_not_see_each_others_holes():
    """Hole 1 is in hole 0's place in the first pattern, and in another in the second."""
    with interning(), ThreadPoolExecutor(1) as pool:
        generate_pattern(pattern_of("x: {any_of: [{len: 1}, {len: 2}]}"))
        spec = spec_of("x: {all_of: [{len: n}, {len: 3}]}", "n == 3")
        assert pool.submit(guardgen.compile, spec, "c").result().f("abc") == 0
