"""Each refusal: its words, its hint and its line, and that nothing else is blamed."""

import pytest
from spec_samples import CHECKS_LINE, assert_refused, problems_of, with_body, with_checks

from guardgen.errors import SpecError
from guardgen.spec.load import loads

CHECKS = [
    # keys
    ("equal: 1", "unknown check `equal`", "did you mean `equals`?"),
    ("weight: {}", "unknown check `weight`", "write `.weight`"),
    ("dtype: float32", "unknown check `dtype`", "field of `numpy`"),
    ("where: [n]", "unknown check `where`", "indentation"),
    ("{len: 1, len: 2}", "duplicate key `len`, first on line 8", ""),
    ("{len:1}", "the key `len:1` has no value", "`len: 1`"),
    ("<<: {len: 1}", "`<<` is not supported", "all_of"),
    ("mindspore: {mesh: [0]}", "`mindspore` has no field `mesh`", "`torch` or `jax` or `paddle`"),
    ("torch: {allocated: false}", "`torch` has no field `allocated`", "`paddle` or `mindspore`"),
    ("paddle: {stop_gradient: true}", "has no field `stop_gradient`", "`requires_grad`"),
    ("paddle: {device: gpu}", "paddle has no device `gpu`", "write `cuda`"),
    ("paddle: {dtype: uint16}", "is not paddle's name for a dtype", "write `bfloat16`"),
    ("mindspore: {dtype: bool_}", "is not mindspore's name for a dtype", "write `bool`"),
    ("torch: {mesh: 2}", "expected a list of ranks, found `2`", "[[0, 1], [2, 3]]"),
    ("torch: {mesh: [2, 2]}", "a rank that the mesh does not have yet", "the mesh's shape"),
    ("torch: {mesh: [[0, 1], [2]]}", "rows of one length", "the mesh's shape"),
    ("torch: {mesh: []}", "at least one rank", "the mesh's shape"),
    ("torch: {placements: []}", "at least one axis", "[shard(0)]"),
    ("torch: {placements: [Shard(1)]}", "`Shard(1)` is not a placement", "write `shard(1)`"),
    (".if: {}", "`.if` is not a valid expression", ""),
    ("is: None[0]", "is not subscriptable", ""),
    (".a + 1: {}", "more than attributes", "`where`"),
    (".a b: {}", "`.a b` is not a valid expression", ""),
    ("[mode]: {}", "unknown name `mode`", "quotes"),
    ("'[__value__]': {}", "`__value__` is reserved", ""),
    ("[0].a: {}", "not valid YAML", "whole key in quotes"),
    (".a:", "expected a mapping of checks, found nothing", "{}"),
    (".a: int", "expected a mapping of checks, found `int`", "{type: int}"),
    # data
    ("equals:", "expected data, found nothing", "None"),
    ("equals: 2**31", "neither a literal nor plainly a string", "`!py 2**31`"),
    ("equals: 1#2", "neither a literal nor plainly a string", "quotes"),
    ("equals: (true, 1)", "neither a literal nor plainly a string", ""),
    ("equals: -inf", "would be a string", "`-.inf`"),
    ("equals: NaN", "would be a string", "`.nan`"),
    ("equals: 1,000", "a number or a tuple", "1_000"),
    ("in: [1,024]", "ends this value at the comma", "without commas"),
    ("equals: np.float32", "`np` is an import", "`!py np.float32`"),
    ("equals: -np.inf", "`np` is an import", "`!py -np.inf`"),
    ("equals: table", "`table` is an extern", "`!py table`"),
    ("equals: n - 1", "`n` is a parameter", "`where`"),
    ("equals: k\nlen: k", "`k` is a symbol", "`where`"),
    ("in: [a, int]", "`int` is a builtin type", "`!py int`"),
    ("in: [(1, 2), (3, 4)]", "leaves `(1`", "line of its own"),
    ("{equals: (1, 2)}", "leaves `(1`", '!py "(1, 2)"'),
    ("equals: {1, 2}", "the key `1` has no value", '!py "{1, 2}"'),
    ("equals: {1: a, true: b}", "duplicate key `True`", "`==`"),
    ("equals: {.nan: a, .nan: b}", "duplicate key", ""),
    ("equals: {[1]: a}", "unhashable", "tuple"),
    ("equals: {<<: {a: 1}}", "`<<` is not supported", ""),
    ("equals: !!str 1", "reads `!!str` as a tag", "`!py`"),
    ("equals: !py [1]", "followed by a YAML list", "quotes"),
    ("equals: !py", "found nothing", ""),
    ("equals: *nowhere", "unknown alias `*nowhere`", "&nowhere"),
    ("equals: a\n  b", "several lines", "indentation"),
    ("in: (1, 2)", "one item, or all of them", "[1, 2]"),
    ("keys: !py table", "one item, or all of them", "`- !py table`"),
    ("in: {a: 1}", "expected a list of data, found a mapping", ""),
    # operands
    ("equals: !py n + 1", "`n` is a parameter", "`where`"),
    ("{len: k, equals: !py k}", "`k` is a symbol", "`where`"),
    ("type: flaot", "unknown name `flaot`", "did you mean `float`?"),
    ("type: None", "not a class", "`is: None`"),
    ("type: (int, str)", "not a class", "isinstance"),
    ("type: int | str", "not a class", "isinstance"),
    ("isinstance: int or str", "not a class", "(int, str)"),
    ("isinstance: [int, str]", "expected a class, found a list", "(int, str)"),
    ("is: 1000", "no identity", "`equals`"),
    ("is: \"'a'\"", "no identity", "`equals`"),
    ("is_not: (table,)", "no identity", "`!=`"),
    ("is: not None", "does not negate", "`is_not: None`"),
    ("is: None or table", "not a choice", "any_of"),
    ('is: "null"', "unknown name `null`", "`None`"),
    ("{is: table[0]}", "not valid YAML", "quote the expression"),
    ("truthy: yes", "expected true or false", ""),
    ("repr: [1]", "expected a string, found a list", "quotes"),
    ("has_attr: a, b", "not a valid name", "[a, b]"),
    ("any_of: {len: 1}", "expected a list of checks", ""),
    # sizes
    ("len: typo", "`typo` appears only once", "`_typo`"),
    ("len: max", "`max` appears only once", ""),
    ("len: -1", "none is negative", "`_`"),
    ("len: 2.0", "not a size", ""),
    ("len: true", "not a size", ""),
    ("len: ...", "a length has none", "`_`"),
    ("len: 1 or 2", "not a choice", "any_of"),
    ("{each: {len: k}, len: k}", "cannot be bound inside `each`, as line 8 uses", "earlier"),
    ("each: {each: {numpy: {shape: [k, k]}}}", "cannot be bound inside `each`", "earlier"),
    ("each: {optional: true, len: k}", "cannot be bound inside `optional`", "earlier"),
    ("any_of: [{len: k}]", "cannot be bound inside `any_of`", "earlier"),
    ("numpy: {shape: [None]}", "`None` is not a size", "`_`"),
    ("numpy: {shape: [-1]}", "none is negative", "`_`"),
    ("numpy: {shape: [..., 1, ...]}", "more than once", ""),
    ("numpy: {shape: [2 * k, k]}", "`k` is not bound here", ""),
    ("numpy: {shape: [cols, col + 1]}", "unknown name `col`", "did you mean `cols`?"),
    ("numpy: {shape: '(2, 3)'}", "expected a list of sizes", "[2, 3]"),
    ("numpy: {shape: n.size()}", "expected a list of sizes", "`n.shape`"),
    ("torch: {strides: n.stride()}", "expected a list of sizes", "`n.strides`"),
    ("torch: {dtype: n.device}", "not torch's name", "write `dtype: n.dtype`"),
    ("torch: {dtype: [n.dtype, int8]}", "not torch's name", "on its own"),
    ("torch: {device: n}", "torch has no device `n`", "write `device: n.device`"),
    ("torch: {dtype: typo.dtype}", "unknown name `typo`", ""),
    ("numpy: {traced: true}", "no field `traced`", "field of `torch`"),
    ("numpy: {disjoint: []}", "no sources", "leave `disjoint` out"),
    ("numpy: {disjoint: [n, typo]}", "unknown name `typo`", ""),
    ("torch: {channels_last: 3}", "true or false", ""),
    # array fields
    ("numpy: {shap: [k]}\nlen: k", "`numpy` has no field `shap`", "did you mean `shape`?"),
    ("numpy: {requires_grad: true}", "no field `requires_grad`", ""),
    ("numpy: {type: int}", "no field `type`", "beside `numpy`"),
    ("numpy: {dtype: float}", "not numpy's name", "write `float64`"),
    ("numpy: {dtype: <f4}", "not numpy's name", "write `float32`"),
    ("numpy: {dtype: np.float32}", "not numpy's name", "write `float32`"),
    ("numpy: {dtype: flaot32}", "not numpy's name", "did you mean `float32`?"),
    ("numpy: {dtype: []}", "no dtypes", ""),
    ("torch: {dtype: float}", "not torch's name", "write `float32`"),
    ("torch: {dtype: torch.half}", "not torch's name", "write `float16`"),
    ("array: {dtype: jnp.float32}", "last dotted part", "write `float32`"),
    ("numpy: {device: cuda}", "numpy has no device `cuda`", "cpu"),
    ("torch: {device: gpu:0}", "torch has no device `gpu`", "write `cuda`"),
    ("torch: {device: cpu:0}", "has no index", "write `cpu`"),
    ("torch: {device: 0}", "expected a device", "cuda:0"),
    ("torch: {aligned: 0}", "a positive int", ""),
    ("torch: {aligned: 9223372036854775808}", "below 2**63", ""),
]


@pytest.mark.parametrize(("checks", "words", "hint"), CHECKS, ids=[case[0] for case in CHECKS])
def test_check(checks, words, hint):
    assert_refused(with_checks(checks), CHECKS_LINE, words, hint)


CONDITIONS = [
    ("'(lambda: 1)()'", "a lambda is not allowed", "function"),
    ("all(i for i in x)", "a comprehension is not allowed", "`each`"),
    ("f'{x}'", "an f-string is not allowed", ""),
    ("(k := x)", "`:=` is not allowed", ""),
    ("(yield)", "`yield` is not allowed", ""),
    ("(await x)", "`await` is not allowed", ""),
    ("max(*x)", "unpacking", ""),
    ("dict(**x)", "unpacking", ""),
    ("'{**x}'", "unpacking", ""),
    ("x is 1", "not a valid expression", ""),
    (r'x == "\d"', "invalid escape", ""),
    ("dict(a=1, a=2)", "repeated", ""),
    ("x = 1", "not a valid expression", "`==`"),
    ("x && y", "not a valid expression", "`and`"),
    ("x == true", "unknown name `true`", "`True`"),
    ('x == "a #b"', "unterminated string", "comment"),
    ('"a" in x', "not valid YAML", "quotes or parentheses"),
    ("! x", "reads `!` as a tag", "`not`"),
    ("x > 0, y > 0", "is one tuple", "item of the list"),
    ("x[0: 1]", "expected a condition, found a mapping", "quotes"),
    ("__value__", "is reserved", ""),
    ("x\n    and y", "several lines", "`>-`"),
    (">\n    x  # why\n    and y", "`#` hides the rest", "`|`"),
    ("|\n    x) or (\n    y", "not a valid expression", ""),
    ("|\n    - x\n    - y", "inside a block of text", "remove the `|`"),
]


@pytest.mark.parametrize(("text", "words", "hint"), CONDITIONS, ids=[c[0] for c in CONDITIONS])
def test_condition(text, words, hint):
    assert_refused(with_body(f"where:\n  - {text}"), 5, words, hint)


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("entries:", 4, "`entries:` has nothing after it"),
        ("entries:\n  -", 5, "found nothing"),
        ("entries: {name: a}", 4, "expected a list of entries"),
        ("entries:\n  - name: a\n  - entries:\n    - name: a", 7, "duplicate entry name `a`"),
        ("entries:\n  - name: entry_1\n  - {}", 6, "duplicate entry name `entry_1`"),
        ("entries:\n  - signature: (x)", 5, "unknown key `signature`"),
        ("entries:\n  - guards: {x: {len: k}}\n  - where: [k]", 6, "`k` is not bound here"),
        ("guard: {x: {len: k}}\nwhere: [k]", 4, "unknown key `guard`"),
        ("guards:\n  x: {len: k}\n  x: {len: k}", 6, "duplicate key `x`"),
        ("guards:\n  - x: {}", 5, "found a list"),
        ("where: [max(x, y) > 0]", 4, "leaves `max(x`"),
        ("where: [x == 'a, b']", 4, "at the comma"),
        ("distinct: x, y", 4, "is one tuple"),
        ("name: null", 4, "expected a name"),
    ],
)
def test_node(body, line, words):
    assert_refused(with_body(body), line, words)


@pytest.mark.parametrize(
    ("signature", "words"),
    [
        ("(x, x)", "`x` is already a parameter"),
        ("(x, os)", "`os` is already an import"),
        ("(x, y=x)", "`x` is a parameter"),
        ("(x, y=z)", "unknown name `z`"),
        ("(x, __value__)", "is reserved"),
        ("(x y)", "not a valid signature"),
        ("(x: int)", "not valid YAML"),
        ("[x, y]", "expected a signature"),
        ('"(x): pass\\ndef g()"', "goes on after the parameters"),
    ],
)
def test_signature(signature, words):
    text = f"imports: os\nframes:\n  f:\n    signature: {signature}\n    where: [x]"
    assert_refused(text, 4, words)


FRAMES = "\nframes: {f: {signature: (x)}}"


@pytest.mark.parametrize(
    ("text", "line", "words", "hint"),
    [
        ("# nothing", 1, "the spec is empty", "frames"),
        ("[1]", 1, "found a list", "frames"),
        ("imports: []", 1, "has no `frames`", ""),
        ("frame: {}", 1, "unknown key `frame`", "did you mean `frames`?"),
        ("future: 1\nversion: 2", 2, "unknown version `2`", "version: 1"),
        ("frames: {}\n---\nframes: {}", 3, "one YAML document", "---"),
        ("frames:\n\tf: {}", 2, "not valid YAML", "spaces"),
        ("```yaml\nframes: {}\n```", 1, "not valid YAML", "Markdown"),
        ("version:\xa01\nframes: {}", 2, "not valid YAML", "no-break space"),
        ("\xa0frames: {}", 1, "unknown key `\\xa0frames`", "`frames`"),
        ('// why\n{"frames": {}}', 2, "not valid YAML", "`#`"),
        ("frames: {f: 'open\n\n", 1, "not valid YAML", "close the quotes"),
        ("frames:\n  f: {where: [x]}", 2, "has no `signature`", "(x, n=1)"),
        ("frames:\n  f: {signatur: (x), where: [x]}", 2, "unknown key", "`signature`"),
        ("frames:\n  bind: {signature: ()}", 2, "`bind` is reserved", ""),
        ("frames:\n  _f: {signature: ()}", 2, "cannot start with `_`", ""),
        ("frames:\n  my-f: {signature: ()}", 2, "not a valid name", ""),
        ("frames:\n  class: {signature: ()}", 2, "`class` is reserved", ""),
        ("frames:\n  fi: {signature: ()}\n  ﬁ: {signature: ()}", 3, "already a frame", ""),
        ("frames:\n  f: {signature: (null), where: [null]}", 2, "a YAML constant", '"null"'),
        ("externs: [f]" + FRAMES, 2, "`f` is already an extern", ""),
        ("externs: [ENTRIES]" + FRAMES, 1, "`ENTRIES` is reserved", ""),
        ("externs: [os]\nimports: [os.path]" + FRAMES, 1, "`os` is already an import", ""),
        ("imports: [os, sys as os]" + FRAMES, 1, "`os` is already an import", ""),
        ("imports: [os as dispatch]" + FRAMES, 1, "`dispatch` is reserved", ""),
        ("imports: [import os]" + FRAMES, 1, "expected `module`", "write `os`"),
        ("imports: [from os import path]" + FRAMES, 1, "expected `module`", "`os.path`"),
        ("import: [os]\nframes: {f: {signature: (), where: [os]}}", 1, "unknown key", "imports"),
    ],
)
def test_top_level(text, line, words, hint):
    assert_refused(text, line, words, hint)


def test_every_problem_in_file_order():
    body = "where: [z]\nguards:\n  x: {len: k, equal: 1}\n  y: {in: [2**2, ok, inf], type: z}"
    found = [(p.at.line, p.at.column) for p in problems_of(with_body(body))]
    assert found == [(4, 13), (6, 16), (6, 19), (7, 16), (7, 26), (7, 38)]


def test_a_problem_under_an_anchor_is_reported_once():
    text = "x-a: &a {equal: 1}\n" + with_body("guards: {x: *a, y: *a}")
    assert_refused(text, 1, "unknown check")


def test_message_shows_the_line_and_points_at_the_name():
    with pytest.raises(SpecError) as caught:
        loads(with_body("where: [x > 0 and lne(y)]"))
    assert str(caught.value) == (
        "<string>:4:23: unknown name `lne`\n"
        "        where: [x > 0 and lne(y)]\n"
        "                          ^\n"
        "  hint: did you mean `len`?"
    )


@pytest.mark.parametrize(
    "body",
    [
        "guards:\n  KEY: {len: 1}",
        "guards:\n  y: {}\n  'KEY':\n    len: 1",
        'guards: {"y":{}, "KEY":{"len":1}}',
    ],
)
def test_a_key_too_long_for_yaml(body):
    key = "x." + "a" * 1100
    (problem,) = problems_of(with_body(body.replace("KEY", key)))
    assert (problem.message, "`? `" in problem.hint) == (
        "YAML ends a key after 1,024 characters",
        1,
    )
    assert loads(with_body(f"guards:\n  ? {key}\n  : {{len: 1}}")).frames[0].root.guards


def test_a_long_line_is_no_long_key():
    (problem,) = problems_of(with_body(f"guards: {{x: {{in: [{'1, ' * 500}a[0]], len: 1}}}}"))
    assert "bracket" in problem.hint


def test_only_the_first_unknown_names_get_a_guess():
    problems = problems_of(with_body(f"where: [{', '.join(['lne(x)'] * 900)}]"))
    assert ["`len`" in problem.hint for problem in problems] == [True] * 20 + [False] * 880
