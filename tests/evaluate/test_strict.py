"""`compile(..., strict=True)`, and what `explain` says of messages and results."""

from types import SimpleNamespace

import numpy as np
import pytest

import guardgen

SPEC = guardgen.loads("""
frames:
  pick:
    signature: (q, options=None)
    entries:
      - {name: hooked, guards: {q: {has_attr: hook}}}
      - {name: listed, guards: {q: {each: {}}}}
      - guards: {options: {any_of: [{is: true}, {optional: true, .fsat: {}}]}}
        where: options
      - {name: fast, where: q.strides(-1) == 1}
      - {name: slow}
  keyed:
    signature: (q)
    raises: ValueError
    guards: {q: {len: n, message: "{q} has no length"}}
    returns: 6 // n
""")


@pytest.mark.parametrize("backend", ["python", "c"])
def test_an_exception_from_a_check_propagates(backend):
    assert guardgen.compile(SPEC, backend).pick(np.ones(2)) == 4
    guards = guardgen.compile(SPEC, backend, strict=True)
    call = guards.dispatch("pick", dict.fromkeys(guards.ENTRIES["pick"], abs), on_miss=abs)
    for function in (guards.pick, call):
        with pytest.raises(TypeError, match="'tuple' object is not callable"):
            function(np.ones(2))
    with pytest.raises(AttributeError, match="fsat"):
        guards.pick(np.ones(2), SimpleNamespace(fast=True))
    with pytest.raises(ZeroDivisionError):
        guards.keyed("")


def test_the_answers_are_otherwise_the_same():
    guards = guardgen.compile(SPEC, strict=True)
    assert guards.pick(SimpleNamespace(strides=lambda axis: 2)) == 4
    assert guards.keyed("abc") == 2
    assert guardgen.explain(guards.pick, np.ones(2)).entry == 4


@pytest.mark.parametrize("backend", ["python", "c"])
def test_explain_gives_the_message_and_the_result(backend):
    keyed = guardgen.compile(SPEC, backend).keyed
    [reason] = guardgen.explain(keyed, 5).reasons
    assert (reason.message, reason.source) == ("5 has no length", "q")
    assert "5 has no length" in str(reason)
    assert "ZeroDivisionError" in guardgen.explain(keyed, "").reasons[0].actual
    explanation = guardgen.explain(keyed, "ab")
    assert (explanation.entry, explanation.result) == (0, "3")
    assert "holds, and returns 3" in str(explanation)
