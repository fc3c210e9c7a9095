"""Conditions mean what they do in Python, which is the oracle here."""

import itertools
import json

import pytest
from tables import guards_fixture

EDGES = sorted(
    {0, 1, -1, 2, 7, -7, 64, 2**30, 2**32, 3037000500, 2**53 + 1, 2**64 - 1, 2**64, -(2**70)}
    | {sign * 2**bits + step for sign in (1, -1) for bits in (62, 63) for step in (-1, 0, 1)}
)
OTHERS = [True, 2.5, float("nan"), float(2**53), None]
ARITHMETIC = [
    *(f"a {operator} b" for operator in ["+", "-", "*", "//", "%", "/", "&", "|", "^", ">>"]),
    *(f"a {operator} b" for operator in ["<", "<=", "==", "!=", ">", ">=", "and", "or"]),
    *("-a", "~a", "+a", "not a", "abs(a)", "min(a, b)", "max(a, b)", "a ** 2", "a ** -1"),
    *("a << b % 70", "a << -1", "a << 62", "a >> 64", "a // -1", "a % -1", "a // 0", "a % 0"),
    *("a % 16", "a % -16", "a // 8", "a // 3", "a % 3", "a * 0.5", "(a + 15) // 16 * 16"),
    *("a * b // b", "a + b - b", "a * a - b * b", "-a - 1", "a * 4 // 4", "a * 0"),
    *("a + 9223372036854775807", "a - 9223372036854775808", "a & 18446744073709551615"),
    *("a < 9223372036854775808", "a == -9223372036854775808", "a > 9007199254740992.0"),
    *("0 <= a < b", "a < b < 1 // 0", "a == b != 1", "a if a > b else b", "(a < b) + (a > 0)"),
    *("a in (1, 2, b)", "a not in [0, 7]", "b == 0 or a % b", "(a > 0) & (b > 0)", "a is None"),
]
STRUCTURES = [
    *("(a, b) * 2", "[a, b][1]", "(a, b) < (b, a)", "a[b]", "a[:b]", "a[::-1]", "b * a", "a in b"),
    *("len(a) + b", "type(a) is type(b)", "isinstance(a, (str, list))", "a.count(b)"),
    *("sorted(a, reverse=b)", "str(a) + 'é'", "b == a", "bool(a) or len(b)", "a @ b"),
]
VALUES = [0, 1, -1, True, None, "", "ab", [], [1, 0], (1,), {1: 2}]


def frames(name, expression):
    """Frames that compute the expression from any values, from known ints, and from symbols."""
    value = json.dumps([f"({expression}) == wanted"])
    ints = "{a: {type: int}, b: {type: int}}"
    return f"""
      value_{name}:
        signature: (a, b, wanted)
        entries:
          - {{guards: {ints}, where: {value}}}
          - {{where: {value}}}
      truth_{name}:
        signature: (a, b)
        where: {json.dumps([expression])}
      symbols_{name}:
        signature: (x, y, wanted)
        guards: {{x: {{len: a}}, y: {{len: b}}}}
        where: {json.dumps([f"({expression}) == wanted", "a >= 0 <= b"])}
    """


EXPRESSIONS = ARITHMETIC + STRUCTURES
guards = guards_fixture("\n    frames:" + "".join(map(frames, itertools.count(), EXPRESSIONS)))
RAISES = object()


def python_says(expression, a, b):
    try:
        return eval(expression, {"a": a, "b": b})
    except Exception:
        return RAISES


def wrong_values(guard, args, result, entry):
    """Whether the guard fails to tell the result from its neighbours and its 64-bit remainder."""
    if result is RAISES or result != result:
        return any(guard(*args, wanted) is not None for wanted in (0, 1, -1))
    others = [result + 1, result - 2**64, result + 2**64] if type(result) is int else ["other"]
    return guard(*args, result) != entry or any(guard(*args, o) is not None for o in others)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(guards, expression):
    place = EXPRESSIONS.index(expression)
    value, truth = getattr(guards, f"value_{place}"), getattr(guards, f"truth_{place}")
    pool = VALUES if expression in STRUCTURES else EDGES + OTHERS
    wrong = []
    for a, b in itertools.product(pool, pool if "b" in expression else [0]):
        result = python_says(expression, a, b)
        entry = 0 if type(a) is type(b) is int else 1
        holds = 0 if result is not RAISES and result else None
        if wrong_values(value, (a, b), result, entry) or truth(a, b) != holds:
            wrong.append((a, b))
    assert wrong == []


@pytest.mark.parametrize("expression", ARITHMETIC)
def test_expression_over_symbols(guards, expression):
    guard = getattr(guards, f"symbols_{EXPRESSIONS.index(expression)}")
    lengths = [n for n in EDGES if 0 <= n < 2**63]
    wrong = [
        (a, b)
        for a, b in itertools.product(lengths, lengths if "b" in expression else [0])
        if wrong_values(guard, (range(a), range(b)), python_says(expression, a, b), 0)
    ]
    assert wrong == []


def test_the_remainder_of_any_int_by_a_power_of_two(build):
    remainders = build("""
        frames:
          f:
            signature: (n)
            guards: {n: {type: int}}
            returns: (n % 1, n % 16, n % 4611686018427387904, -(n % 2) ** 2, n % 24, n % -16)
    """).f
    for n in [sign * (2**bits + 5) for sign in (1, -1) for bits in (0, 4, 31, 62, 63, 64, 200)]:
        assert remainders(n) == (0, n % 16, n % 2**62, -((n % 2) ** 2), n % 24, n % -16)
