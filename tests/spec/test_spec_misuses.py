"""Each misuse of `returns`, `for`, `raises`, `message` and `optional` is refused on its line."""

import pytest
from spec_samples import assert_refused, with_body

from guardgen import SpecError, loads

MISUSES = [
    # returns
    ("returns: z", 4, "unknown name `z`", "signature"),
    ("returns: [x, y]", 4, "expected an expression, found a list", "quotes"),
    ("entries:\n- returns: x\n- name: b", 6, "has no `returns`, but others do", "above"),
    ("returns: n\nentries:\n- guards: {x: {len: n}}\n- {}", 4, "`n` is not bound here", "binds"),
    # for
    ("for: {n: [1]}", 4, "a frame cannot have `for`", "`entries`"),
    ("entries:\n- for: [1, 2]", 5, "expected a mapping", "`$tile`"),
    ("entries:\n- for: {}", 5, "has no names", "`$tile`"),
    ("entries:\n- for: {n: 1}\n  where: x > $n", 5, "expected a list", "- "),
    ("entries:\n- for: {n: []}\n  where: x > $n", 5, "`n` has no values", "list some"),
    ("entries:\n- for: {a b: [1]}", 5, "not a valid name", "letters"),
    ("entries:\n- for: {n: [1, 2]}\n  where: x", 5, "nothing uses `n`", "`$n`"),
    ("entries:\n- for: {tile: [1]}\n  where: x > $tlie", 6, "no `for` has `tlie`", "`tile`"),
    ("entries:\n- for: {n: [1]}\n  name: a$n_b", 6, "no `for` has `n_b`", "`${n}_b`"),
    ("entries:\n- for: {n: [1, 2]}\n  where: x > $n\n  name: a", 7, "duplicate entry", "`$n`"),
    ("entries:\n- for: {c: ['x > 1']}\n  where: $c", 6, "is a string", "`!py`"),
    ("entries:\n- for: {n: [1]}\n  entries:\n  - for: {n: [2]}", 7, "has `n` already", "another"),
    ("entries:\n- for: {t: [{mm: 1}]}\n  where: x > ${t.m}", 6, "has no key `m`", "`mm`"),
    ("entries:\n- for: {t: [1]}\n  where: x > ${t.m}", 6, "`1` has no key `m`", "mapping"),
    ("entries:\n- for: {d: [bool, int8]}\n  returns: $d", 6, "others in its list", '"bool"'),
    ("entries:\n- where: x > $n", 5, "not a valid expression", "`for`"),
    # raises
    ("raises: ValueErorr", 4, "unknown name", "`ValueError`"),
    ("raises: int", 4, "not an exception class", "`raises: ValueError`"),
    ("raises: true", 4, "not an exception class", "`raises: ValueError`"),
    ("raises: ValueError('bad')", 4, "not an exception class", "`message`"),
    ("raises: x", 4, "`x` is a parameter", "before any call"),
    ("entries:\n- raises: ValueError", 5, "unknown key `raises`", "`signature`"),
    # message
    ("message: ''", 4, "cannot be empty", "leave `message` out"),
    ("message: [x]", 4, "expected text", "quotes"),
    ("message: '{xx} is bad'", 4, "`xx` is not a parameter", "did you mean `x`?"),
    ("guards: {x: {message: '{len}'}}", 4, "`len` is not a parameter", "`{{len}}`"),
    ("guards: {x: {message: a, all_of: [{message: b}]}}", 4, "second message", "keep one"),
    ("guards: {x: {numpy: {message: a}}}", 4, "no field `message`", "beside `numpy`"),
    ("where: [{message: bad}]", 4, "has no condition", "holds"),
    ("where: [{holds: x, mesage: bad}]", 4, "unknown key", "`message`"),
    # optional
    ("guards: {x: {optional: maybe}}", 4, "expected true or false", "`true`"),
    (
        "guards: {x: {optional: true, len: n}}\nwhere: n",
        4,
        "inside `optional`, as line 5",
        "earlier",
    ),
]


@pytest.mark.parametrize(("body", "line", "words", "hint"), MISUSES, ids=[m[0] for m in MISUSES])
def test_a_misuse_is_refused(body, line, words, hint):
    assert_refused(with_body(body), line, words, hint)


def test_the_size_limit_counts_copies_before_it_makes_them():
    many = list(range(200))
    inner = f"  - {{for: {{b: {many}, c: {many}}}, where: $a < $b < $c}}"
    with pytest.raises(SpecError, match=r":5:\d+: `for` would make more than 1,000,000"):
        loads(with_body(f"entries:\n- for: {{a: {many}}}\n  entries:\n{inner}"))


def test_a_dollar_sign_outside_for_is_text():
    spec = loads(with_body("name: $a$$\nguards: {x: {equals: '${b}'}}"))
    assert spec.frames[0].entry_names == ("$a$$",)
    assert spec.frames[0].root.guards[0].checks[0].operand.literal == "${b}"
