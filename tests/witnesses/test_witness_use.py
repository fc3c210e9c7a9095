"""Witnesses are in use wherever they are promised, and keep nothing alive."""

import gc
import sys
import weakref

import pytest
from instruments import HAS_WITNESSES
from worlds import LONGEST_WAIT, PLAIN, Model, World

RUN_PYTHON = ["user_code"]
# From 3.13 a dict has no version, and nothing else tells the order of an instance's attributes.
UNWITNESSED = RUN_PYTHON + ["attribute_order"] * (sys.version_info >= (3, 13))
WITNESSED = [name for name in PLAIN.parts if name not in UNWITNESSED]


def is_witnessed(instrumented, world, name, *models):
    def take_turns(rounds):
        return {a for _ in range(rounds) for model in models for a in world.warm(name, model, 1)}

    assert take_turns(LONGEST_WAIT) == {0}
    return instrumented.runs_in(lambda: take_turns(50)) == 0


@pytest.mark.parametrize("name", PLAIN.parts)
def test_warm_part_is_not_walked_even_beside_a_step_counter(instrumented, name):
    world = World(PLAIN, instrumented.module)
    expected = HAS_WITNESSES and name in WITNESSED
    assert is_witnessed(instrumented, world, name, Model(world, [name])) == expected


def test_models_that_take_turns_through_two_bound_guards(instrumented):
    world = World(PLAIN, instrumented.module, instrumented.module)
    models = [Model(world, ["busy_instance"]) for _ in range(5)]
    assert is_witnessed(instrumented, world, "busy_instance", *models) == HAS_WITNESSES


def test_witness_returns_after_harmless_changes(instrumented):
    world = World(PLAIN, instrumented.module)
    model = Model(world, ["sequence"])
    for _ in range(20):
        model.change("sequence", "x[3] = tuple([3, [4]])")
        world.warm("sequence", model, 3)
    assert is_witnessed(instrumented, world, "sequence", model) == HAS_WITNESSES


def test_more_models_than_a_table_has_room_for():
    world = World(PLAIN)
    models = [Model(world, ["sequence"]) for _ in range(1500)]
    for model in models * 2:
        assert world.warm("sequence", model, 20) == {0}
    for model in models:
        model.change("sequence", "x[1] = 2")
        assert world.answers("sequence", model) == [None]


def test_warm_guard_holds_no_reference():
    world = World(PLAIN)
    model = Model(world, PLAIN.parts)
    values = list(vars(model.root).values())
    values += [model.root, type(model.root.instance), type(model.root.instance).method]
    counts = list(map(sys.getrefcount, values))
    for frame in [*PLAIN.parts, "whole"]:
        assert world.warm(frame, model, 20) == {0}
    assert list(map(sys.getrefcount, values)) == counts


def test_model_and_its_classes_die_before_the_guard():
    world = World(PLAIN)
    model = Model(world, PLAIN.parts)
    assert world.warm("whole", model, 20) == {0}
    root = model.root
    watched = [root.instance, type(root.classes), type(type(root.classes)), root.function]
    watched = list(map(weakref.ref, [*watched, root.module, root.array[0], root.user_code]))
    del model, root
    gc.collect()
    assert [reference() for reference in watched] == [None] * len(watched)
    assert world.warm("whole", Model(world, PLAIN.parts), 20) == {0}
