"""No change gets past a witness, and each kind of note is needed for that."""

import traceback

import pytest
from instruments import HAS_WITNESSES
from machine import run_machine
from worlds import PLAIN, Model, World, answers_around


@pytest.mark.parametrize(("name", "change", "holds"), list(PLAIN.changes()))
def test_change_to_a_warm_model(name, change, holds):
    answer = {0 if holds else None}
    assert answers_around(PLAIN, name, change) == ({0}, answer, answer)


def test_evaluator_agrees_with_the_catalogue():
    for name, change, holds in PLAIN.changes():
        world = World(PLAIN)
        oracle, model = getattr(world.oracle, name), Model(world, [name])
        model.change(name, change)
        assert oracle(model.root) == (0 if holds else None), (name, change)


def test_changes_in_any_order(instrumented):
    run_machine(PLAIN, PLAIN.module, PLAIN.module, instrumented.module)


# A kind of note, and the part whose changes get past a witness without it.
KINDS = [
    ("gg_spoil", "user_code"),
    ("gg_note_version", "mapping"),
    ("gg_note_span", "scalars"),
    ("gg_note_items", "loops"),
    ("ob_type", "identity"),
    ("tp_version_tag", "instance"),
    ("ob_size", "sequence"),
    ("items[", "sequence"),
    ("*field", "slots"),
    ("*dict", "instance_with_own_dict"),
    ("ma_used", "empty"),
    ("indices[", "large_mapping"),
    ("->used", "empty"),
    ("*link", "linked_order"),
    ("ob_fval", "scalars"),
    ("->length", "scalars"),
    ("*size", "scalars"),
    ("wr_object", "identity"),
    ("->descr", "array"),
    ("dimensions", "array"),
]


@pytest.mark.parametrize(("kind", "name"), KINDS)
def test_missing_note_is_caught(instrumented, kind, name):
    is_caught = instrumented.misses_a_change(PLAIN, name, without=kind)
    assert is_caught == HAS_WITNESSES


def test_machine_catches_a_missing_note(instrumented):
    report, examples = "", 100 if HAS_WITNESSES else 1
    with instrumented.without("tp_version_tag"):
        try:
            run_machine(PLAIN, instrumented.module, examples=examples, shrink=False)
        except Exception:  # Hypothesis calls it flaky if addresses differ in the replay
            report = traceback.format_exc()
    assert ("AssertionError: a wrong answer" in report) == HAS_WITNESSES
