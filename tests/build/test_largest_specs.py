"""A spec at one of the stated limits builds, and gives the right answers."""

from types import SimpleNamespace

import pytest

from guardgen.spec import limits

pytestmark = pytest.mark.parametrize("strict_build", ["python_file", "c"], indirect=True)


def one_frame(signature="(x)", **node):
    return {"frames": {"f": {"signature": signature, **node}}}


def test_deepest_entries(strict_build):
    """Each level has a read that can raise, the next level, and an entry to fall back on."""
    node = {"where": "x[0] > 0"}
    for level in reversed(range(limits.ENTRY_DEPTH - 1)):
        fallback = {"where": f"x[{level}] == 1"}
        node = {"guards": {f"x[{level}]": {"type": "int"}}, "entries": [node, fallback]}
    f = strict_build(one_frame(entries=[node])).f
    deepest = limits.ENTRY_DEPTH - 1
    assert [f([1] * n) for n in range(deepest + 1)] == [None, *range(deepest, 1, -1), 0]


@pytest.mark.parametrize(
    ("nest", "wrap"),
    [
        pytest.param(lambda c: {".a": c}, lambda v: SimpleNamespace(a=v), id="attributes"),
        pytest.param(lambda c: {"each": c}, lambda v: [v], id="each"),
        pytest.param(lambda c: {"any_of": [{"[0]": c}, {".b": {}}]}, lambda v: [v], id="any_of"),
    ],
)
def test_deepest_checks(strict_build, nest, wrap):
    checks, good, bad = {"equals": 1}, 1, 2
    for _ in range((limits.CHECK_DEPTH - 1) // (2 if "any_of" in nest({}) else 1)):
        checks, good, bad = nest(checks), wrap(good), wrap(bad)
    f = strict_build(one_frame(guards={"x": checks})).f
    assert (f(good), f(bad), f(None)) == (0, None, None)


@pytest.mark.parametrize(
    "step",
    ["{} + x", "{}.real", "abs({})", "[{}][0]", "(1 if x < 0 else {})"],
)
def test_deepest_expression(strict_build, step):
    text = "x"
    for _ in range((limits.EXPRESSION_DEPTH - 3) // (2 if "[" in step else 1)):
        text = step.format(text)
    wanted = eval(text, {"x": 3})
    entries = [{"where": [f"({text}) == {wanted}", "x == 3"]}, {"where": f"({text}) != 0.5"}]
    f = strict_build(one_frame(entries=entries)).f
    assert (f(3), f(4)) == (0, 1)


def test_deepest_source_that_an_entry_may_have_read(strict_build):
    source, good, bad = "x", 1, 2
    for _ in range(limits.EXPRESSION_DEPTH - 3):
        source, good, bad = f"{source}[0]", [good], [bad]
    entries = [{"where": f"x is None or {source} == 3"}, {"guards": {source: {"equals": 1}}}]
    f = strict_build(one_frame(entries=entries)).f
    assert (f(None), f(good), f(bad), f([])) == (0, 1, None, None)


def test_deepest_data(strict_build):
    good, bad = 1, 2
    for _ in range(limits.EXPRESSION_DEPTH - 1):
        good, bad = [good], [bad]
    f = strict_build(one_frame(guards={"x": {"equals": good}})).f
    assert (f(good), f(bad)) == (0, None)


def test_long_expressions(strict_build):
    digits = "9" * limits.INT_DIGITS
    text = "é" * (limits.EXPRESSION_LENGTH - 10)
    either = {"guards": {"x": {"len": "n"}}, "where": " or ".join(f"n == {n}" for n in range(1100))}
    entries = [either, {"where": f"x == {digits}"}, {"where": f"x == '{text}'"}]
    f = strict_build(one_frame(entries=entries)).f
    assert [f(x) for x in ("", "a" * 1099, int(digits), text, "a" * 1100)] == [0, 0, 1, 2, None]


def test_thousands_of_entries_in_a_table(strict_build):
    entries = [{"guards": {"x": {"equals": n}, "y": {"equals": f"k{n % 7}"}}} for n in range(2000)]
    f = strict_build(one_frame("(x, y)", entries=entries)).f
    assert [f(n, f"k{n % 7}") for n in range(2001)] == [*range(2000), None]


def test_over_a_thousand_entries_in_turn(strict_build):
    entries = [{"where": f"n <= {n}"} for n in range(1100)]
    f = strict_build(one_frame(guards={"x": {"len": "n"}}, entries=entries)).f
    assert [f("a" * n) for n in range(1101)] == [*range(1100), None]


def test_300_parameters(strict_build):
    names = [f"a{n}" for n in range(300)]
    entries = [{"guards": {a: {"equals": n + k} for n, a in enumerate(names)}} for k in range(4)]
    f = strict_build(one_frame(f"({', '.join(names)})", entries=entries)).f
    assert f(*range(3, 303)) == 3
    assert f(**dict(zip(reversed(names), range(300, 0, -1), strict=True))) == 1
    assert f(*range(299), 0) is None
