"""`explain` says why each entry missed, in words that a person can act on."""

import dataclasses
import gc
import textwrap
import types
import weakref

import numpy as np
import pytest
from tables import one

import guardgen

NS = types.SimpleNamespace
Config = dataclasses.make_dataclass("Config", ["n", "tags"])
CONFIG = Config(1, {"a": (2,)})

SPEC = """\
frames:
  scale:
    signature: (x, guard=1.0, *, options=None)
    guards:
      x: {numpy: {dtype: float32, shape: [_rows, cols]}}
    entries:
      - name: unit
        guards:
          guard: {equals: 1.0}
        where:
          - cols % 8 == 0
      - name: configured
        guards:
          options:
            '["mode"]': {in: [fast, exact]}
      - name: plain
        guards:
          options: {is: None}
      - name: spare
"""


class Model:
    def __repr__(self):
        return "Model()"

    @property
    def broken(self):
        raise ValueError("not loaded")


def compiled(text, backend="python", **externs):
    spec = guardgen.loads(textwrap.dedent(text))
    return guardgen.compile(spec, backend=backend, externs=externs)


@pytest.fixture(params=["python", "c"])
def scale(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.yaml").write_text(SPEC)
    return guardgen.compile(guardgen.load("rows.yaml"), backend=request.param).scale


def test_each_entry_is_accounted_for(scale):
    explanation = guardgen.explain(scale, np.zeros((2, 3), "f4"), guard=1.0)
    assert explanation.entry == 2
    assert str(explanation).splitlines() == [
        "scale: entry 2 (plain) holds",
        "  entry 0 (unit): missed",
        "    cols % 8 == 0: expected true, got false with cols = 3  (rows.yaml:11)",
        "  entry 1 (configured): missed",
        "    options['mode']: expected to be readable,"
        " got TypeError: 'NoneType' object is not subscriptable  (rows.yaml:15)",
        "  entry 2 (plain): holds",
        "  entry 3 (spare): not tried",
    ]


def test_shared_reason_is_said_once(scale):
    explanation = guardgen.explain(scale, np.zeros((2, 3)))
    assert explanation.entry is None
    assert repr(explanation).splitlines() == [
        "scale: no entry holds",
        "  entries 0 to 3 (unit, configured, plain, spare): missed",
        "    x: expected dtype float32, got float64  (rows.yaml:5)",
    ]


def test_call_must_fit_the_signature(scale):
    with pytest.raises(TypeError, match=r"scale\(\) missing"):
        guardgen.explain(scale)


WORDS = [
    ("equals: 1", 1.0, "x", "1", "1.0 of type float"),
    ("equals: {a: 1, b: 2}", {"b": 2, "a": 1}, "x", "{'a': 1, 'b': 2}", "{'b': 2, 'a': 1} of"),
    ("equals: !py config", 1, "x", "config (which was Config(n=1, tags={'a': (2,)}))", "1 of"),
    ("equals: !py np.ones(2)", 1, "x", "ndarray of dtype('float64') and shape (2,)", "1 of"),
    ("in: [a, b]", "c", "x", "one of ['a', 'b']", "'c' of type str"),
    ("type: int", True, "x", "exactly the type int", "bool"),
    ("isinstance: (int, str)", NS(), "x", "an instance of (int, str)", "types.SimpleNamespace"),
    ("is: None", 0, "x", "None", "0"),
    ("is: config", Model(), "x", "the very object config", "Model()"),
    ("is_not: None", None, "x", "anything but None", "None"),
    ("len: 2", "a", "len(x)", "2", "1"),
    ("len: 2", 7, "x", "length 2", "TypeError: object of type 'int' has no len()"),
    ("keys: [a, b]", {"b": 0, "a": 0}, "x", "the keys ['a', 'b'] in that order", "['b', 'a']"),
    ("keys: [a]", ["a"], "x", "a mapping", "a list"),
    ("has_attr: [broken]", Model(), "x", "attribute broken", "not loaded (from x.broken)"),
    ("no_attr: [a, b]", NS(b=0), "x", "no attribute a or b", "an object with b"),
    ("contains: [a, b]", ["a"], "x", "a container with 'b'", "['a']"),
    ("lacks: [a]", iter("b"), "x", "a container without 'a'", "is an iterator"),
    ("truthy: true", [], "x", "a truthy value", "[]"),
    ("repr: a", 1, "x", "the repr 'a'", "'1'"),
    ("each: {}", "a", "x", "items", "not a list, tuple, set, frozenset or dict"),
    ("each: {.a: {is: None}}", [NS(a=None), NS(a=1)], "x[1].a", "None", "1"),
    ("each: {is: None}", {"k": 1}, "x['k']", "None", "1"),
    ("each: {is: None}", {0: 1}, "list(x.values())[0]", "None", "1"),
    ("each: {is: None}", {1}, "list(x)[0]", "None", "1"),
    (".broken.a: {}", Model(), "x.broken.a", "to be readable", "not loaded (from x.broken)"),
    ("'[\"k\"]': {}", {}, "x['k']", "to be readable", "KeyError: 'k'"),
    ("numpy: {}", [], "x", "a NumPy array", "list"),
    ("numpy: {}", np.ma.zeros(1), "x", "a NumPy array", "add `type` or `isinstance`"),
    ("numpy: {dtype: int16}", np.zeros(1, ">i2"), "x", "dtype int16", "swapped byte order"),
    ("numpy: {shape: [_, 2]}", np.zeros(3), "x", "shape [_, 2]", "(3,)"),
    ("numpy: {shape: [n, 2 * n]}", np.zeros((2, 3)), "x.shape[1]", "2 * n = 4", "3"),
    ("numpy: {strides: [1]}", np.zeros(4)[::2], "x.strides[0]", "1", "2"),
    ("numpy: {strides: [1]}", np.zeros((1, 1)), "x", "strides [1]", "rank 2"),
    ("numpy: {strides: [1]}", np.zeros(2, "u1,f4")["f1"], "x", "strides [1]", "5 bytes"),
    ("numpy: {contiguous: true}", np.zeros(4)[::2], "x", "contiguous=True", "contiguous=False"),
    ("numpy: {aligned: 8}", np.zeros(2).view("u1")[3:], "x", "multiple of 8", "3 bytes past"),
    ("array: {}", NS(shape=()), "x", "a shape and a dtype", "(from x.dtype)"),
]


@pytest.mark.parametrize(("checks", "value", "source", "expected", "actual"), WORDS)
def test_words(checks, value, source, expected, actual):
    guards = compiled(one(checks, "imports: [numpy as np]\nexterns: [config]"), config=CONFIG)
    (reason,) = guardgen.explain(guards.f, value).reasons
    assert (reason.source, reason.at.line) == (source, 8)
    assert expected in reason.expected
    assert actual in reason.actual


def test_any_of_explains_every_option():
    guards = compiled(one("any_of: [{is: None}, {len: 1}]"))
    (reason,) = guardgen.explain(guards.f, "ab").reasons
    assert [(option.source, option.actual) for option in reason.options] == [
        ("x", "'ab'"),
        ("len(x)", "2"),
    ]
    assert str(reason).count("\n- ") == 2


def test_distinct_and_conditions_name_their_values():
    guards = compiled(
        """
        frames:
          f:
            signature: (x, y)
            entries:
              - distinct: [x, y]
              - where: [len(x) > y.count(1) or x.absent]
              - where: [len(x) > y.count(1) and x.absent]
        """
    )
    x = [1]
    same, raised, false = guardgen.explain(guards.f, x, x).reasons
    assert str(same).startswith("y: expected another object than x, got the same one, [1]")
    assert raised.actual.endswith("has no attribute 'absent' (from x.absent)")
    assert false.actual.startswith("false with len(x) = 1, y.count(1) = 1")


def test_dead_operand_is_pointed_out():
    guards = compiled(one("is: model", "externs: [model]"), model=Model())
    assert "model (which no longer exists)" in str(guardgen.explain(guards.f, None))


class Unprintable:
    def __repr__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    "value",
    [Unprintable(), [10**5000], "a\n" * 10_000, [list(range(999))] * 999, np.zeros((99, 99))],
    ids=["raises", "vast int", "long string", "long lists", "array"],
)
def test_values_are_shown_briefly_and_safely(value):
    text = str(guardgen.explain(compiled(one("is: None")).f, value))
    assert len(text.splitlines()) == 3
    assert len(text) < 300


@pytest.mark.parametrize("checks", ["is: None", ".broken: {}", "any_of: [{.broken: {}}, {len: 1}]"])
def test_argument_is_not_kept(checks):
    guard, model = compiled(one(checks)).f, Model()
    ref = weakref.ref(model)
    gc.disable()
    try:
        explanation = guardgen.explain(guard, model)
        del model
        assert (ref(), explanation.entry) == (None, None)
    finally:
        gc.enable()


@pytest.mark.parametrize("function", [len, lambda x: 0, None])
def test_other_function_is_refused(function):
    with pytest.raises(TypeError, match=r"guardgen\.compile.*`guardgen explain "):
        guardgen.explain(function, 1)
