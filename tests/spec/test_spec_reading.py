"""What accepted specs mean."""

import ast
import math
import re
from pathlib import Path

import numpy as np
import pytest
from spec_samples import EVERYTHING, REFERENCE, checks_of, with_body

from guardgen.errors import Position
from guardgen.libraries import LIBRARIES
from guardgen.spec import arrays, checks
from guardgen.spec.expression import Expression
from guardgen.spec.load import loads
from guardgen.spec.model import Import, ParameterKind

E = Expression.parse

DATA = {
    **dict.fromkeys(("null", "~", "None", "NULL")),
    **{"true": True, "True": True, "TRUE": True, "false": False},
    **dict.fromkeys(("10", "010", "+10", "0xA", "0o12", "0b1010", "1_0", "10 # ten"), 10),
    **{"-3": -3, "1e-5": 1e-5, "1.": 1.0, "-0.0": -0.0, ".inf": math.inf, "-.INF": -math.inf},
    **{".nan": math.nan, "2j": 2j, "1-2j": 1 - 2j, 'b"x#"': b"x#", "...": ...},
    **{"(1, 2)": (1, 2), "1, 2": (1, 2), "()": (), "(None, 'a')": (None, "a")},
    **{text: text for text in ("no", "on", "1:30", "2024-10-10", "1.2.3", "a/b.txt", "x-ray")},
    **{text: text for text in ("two words", "été", "e\u0301te\u0301", "none", "max", "class")},
    **{"'1'": "1", '"None"': "None", "''": "", '"int"': "int", "|\n  a\n  b": "a\nb\n"},
    **{"[1, [a, null]]": [1, ["a", None]], "{1: a, '1': b}": {1: "a", "1": "b"}},
    **{"- (1, 2)\n- 3": [(1, 2), 3], '[!py "(1, 2)"]': [(1, 2)], '!py "{1}"': {1}},
}


@pytest.mark.parametrize(("text", "expected"), DATA.items(), ids=list(DATA))
def test_data(text, expected):
    [check] = checks_of(f"equals:\n{text}" if text.startswith("- ") else f"equals: {text}")
    assert repr(check.operand.literal) == repr(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("equals: [!py np.pi, {a: !py table}]", checks.Equals(E("[np.pi, {'a': table}]"))),
        ('is: "None"', checks.Is(E("None"))),
        ("is_not: ~", checks.IsNot(E("None"))),
        ("is: table[0]", checks.Is(E("table[0]"))),
        ('type: "int"', checks.Type(E("int"))),
        ("type: !py np.ndarray", checks.Type(E("np.ndarray"))),
        ("isinstance: int | str", checks.IsInstance(E("int | str"))),
        ("in: fast", checks.In((E("'fast'"),))),
        ("has_attr: ﬁle", checks.HasAttr(("file",))),
        ("no_attr: [class, 'a-b']", checks.NoAttr(("class", "a-b"))),
        ("len: n + 1", checks.Len(E("n + 1"))),
        ("len: '3'", checks.Len(E("3"))),
        ("repr: 1.50", checks.Repr("1.50")),
        ("truthy: False", checks.Truthy(False)),
        ("[0]: {}", checks.Access(E("__value__[0]"), ())),
        ("'[0]': {}", checks.Access(E("__value__[0]"), ())),
        ('["a\\tb", -1]: {}', checks.Access(E("__value__['a\\tb', -1]"), ())),
        ("['0']: {}", checks.Access(E("__value__['0']"), ())),
        ("{[1:n]: {}}", checks.Access(E("__value__[1:n]"), ())),
        (".size(dim=n)[0]: {}", checks.Access(E("__value__.size(dim=n)[0]"), ())),
        ("numpy: {shape: 3}", arrays.Numpy((arrays.Shape((E("3"),)),))),
        ("numpy: {shape: [1,128]}", arrays.Numpy((arrays.Shape((E("1"), E("128"))),))),
        ("torch: {device: cuda:1}", arrays.Torch((arrays.Device("cuda", 1),))),
        ("array: {dtype: Float32}", arrays.Array((arrays.Dtype(("Float32",)),))),
        (
            "numpy: {strides: [-1], dtype: 'datetime64[ns]'}",
            arrays.Numpy((arrays.Strides((E("-1"),)), arrays.Dtype(("datetime64[ns]",)))),
        ),
    ],
)
def test_check(text, expected):
    assert checks_of(text) == (expected,)


def test_all_of_is_read_in_place():
    assert checks_of("len: 1\nall_of: [{len: 2}, {len: 3}]") == tuple(
        checks.Len(E(size)) for size in "123"
    )


def test_data_is_a_tree_of_displays():
    [check] = checks_of("equals: {a: [.nan]}")
    assert isinstance(check.operand.tree, ast.Dict)
    assert math.isnan(check.operand.tree.values[0].elts[0].value)


def test_whole_spec():
    spec = loads(EVERYTHING, "all.yaml")
    assert spec.imports == (Import("numpy", "np"), Import("os.path"), Import("os"))
    assert spec.externs == ("model", "G")
    frame, _ = spec.frames
    assert frame.entry_names == ("naïve 😀", "entry_1", "entry_2")
    assert [(p.name, p.kind, p.default) for p in frame.parameters[1:]] == [
        ("y", ParameterKind.POSITIONAL_ONLY, None),
        ("n", ParameterKind.POSITIONAL_OR_KEYWORD, E("1")),
        ("rest", ParameterKind.VAR_POSITIONAL, None),
        ("mode", ParameterKind.KEYWORD_ONLY, E("'é'")),
        ("options", ParameterKind.VAR_KEYWORD, None),
    ]
    assert frame.root.guards[0].source.at == Position("all.yaml", 9, 7)
    assert frame.root.guards[0].checks[0].at == Position("all.yaml", 10, 9)


@pytest.mark.parametrize(
    "where",
    [
        "where: x > 0 and y > 0  # why",
        "where: ['x > 0 and y > 0']",
        "where:\n  - >-\n    x > 0\n    and y > 0",
        "where:\n  - |\n    x > 0  # why\n    and y > 0  # and why",
        "where:\n  - &anchor\n    x>0 and (y>0)",
    ],
)
def test_spellings_of_a_condition(where):
    assert loads(with_body(where)).frames[0].root.where == (E("x > 0 and y > 0"),)


@pytest.mark.parametrize("signature", ["x, n=1", "'(x: Anything, n: int = 1) -> bool'"])
def test_spellings_of_a_signature(signature):
    template = "frames:\n  f:\n    signature: {}"
    assert loads(template.format(signature)) == loads(template.format("(x, n=1)"))


@pytest.mark.parametrize(
    "body",
    [
        "where: [k > 0]\nguards: {x: {len: k}}",
        "guards: {x: {len: max}, y: {each: {len: max}}}",
        "guards: {x: {len: k}, 'y[k]': {}}",
        "guards: {x: {len: k}}\nentries: [{where: [k]}]",
        "entries: [{guards: {x: {len: k}}}, {guards: {y: {len: k}}}]",
        "guards: {x: {len: _label}}",
    ],
)
def test_symbols_follow_the_order_of_evaluation(body):
    assert loads(with_body(body)).frames[0].checks[0].key == "len"


def test_names_that_may_be_shared():
    text = "imports: [a.b, a.c]\nexterns: [min]\nframes: {len: {signature: '(len, bind)'}}"
    assert loads(text).frames[0].name == "len"


def test_names_are_normalised_as_python_does():
    text = "externs: [ﬁle]\nframes: {ﬁt: {signature: (µ), where: [μ is file]}}"
    spec = loads(text)
    assert (spec.externs, spec.frames[0].name) == (("file",), "fit")


def test_anything_may_be_under_an_x_key():
    assert loads("x-junk: [!!set {1, 2}, (1, 2), {<<: 3}]\nframes: {}").frames == ()


def test_empty_entries_is_not_an_entry():
    assert loads(with_body("entries: []")).frames[0].entry_names == ()


def test_numpy_names_its_dtypes_as_listed():
    codes = [*"?bhilqBHILQefdgFDGOMm", "U3", "S3", "V3", "M8[10s]", "m8[us]", "M8[D]"]
    assert [code for code in codes if np.dtype(code).name not in LIBRARIES["numpy"].dtypes] == []


def test_reference_lists_every_check():
    pages = REFERENCE + (Path(__file__).parents[2] / "docs/arrays.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", pages, re.MULTILINE))
    kinds = (*checks.CHECKS, *arrays.ARRAY_CHECKS, *arrays.Torch.allowed)
    assert [kind.key for kind in kinds if f"`{kind.key}`" not in first_cells] == []
