"""Tests that every library shares: of arrays against each other, and of expressions over them."""

import itertools

import pytest


def same_as_test(library, arrays, describe):
    """Every pair of arrays, in each field that `describe` gives the truth about."""
    fields = list(describe(arrays[0]))
    checked = "{a: {LIB: {}}, b: {LIB: {KEY: a.KEY}}}"
    unchecked = "{b: {LIB: {KEY: a.KEY}}}"
    frames = "".join(
        f"  {key}_{place}: {{signature: '(a, b)', guards: {guards.replace('KEY', key)}}}\n"
        for key in fields
        for place, guards in enumerate((checked, unchecked))
    )

    def test(build):
        guards = build(f"frames:\n{frames.replace('LIB', library)}")
        for key, place in itertools.product(fields, (0, 1)):
            guard = getattr(guards, f"{key}_{place}")
            for a, b in itertools.product(arrays, repeat=2):
                expected = 0 if describe(a)[key] == describe(b)[key] else None
                assert guard(a, b) == expected, (key, describe(a), describe(b))
            assert guard(None, arrays[0]) is None

    return test


def python_meaning_test(library, checks, expressions, arrays, module):
    """Each expression over `a` and `b` returns what Python gives, or misses if Python raises."""
    guards = f"{{a: {{{library}: {checks}}}, b: {{{library}: {{}}}}}}"
    frames = "".join(
        f"  f{place}:\n    signature: (a, b)\n    guards: {guards}\n"
        f"    returns: |\n      ({text},)\n"
        for place, text in enumerate(expressions)
    )
    built = {}

    @pytest.mark.parametrize("place", range(len(expressions)), ids=expressions)
    def test(build, place):
        if build not in built:
            built[build] = build(f"imports: [{library}]\nframes:\n{frames}")
        for a, b in itertools.product(arrays, repeat=2):
            try:
                expected = (eval(expressions[place], {"a": a, "b": b, library: module}),)
            except Exception:
                expected = None
            if checks == "{}" or a.ndim == 2:
                assert repr(getattr(built[build], f"f{place}")(a, b)) == repr(expected)

    return test
