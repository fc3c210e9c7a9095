"""Each hook that a guard reaches in turn raises, calls the guard, or frees what is being read."""

import contextlib
import functools
import gc
import weakref

import hazards
import pytest
from hazards import Fuse


def throw(kind):
    raise kind


def reenter(guard, x):
    return {guard(other, mode) for other in (x, hazards.model()) for mode in (0, 0, 1, 3)}


def change_classes(x):
    for part in hazards.parts_of(x):
        if type(part) in (hazards.Trap, hazards.Plain):
            part.__class__ = type("Bare", (), {})
    gc.collect(0)


ACTIONS = {
    "raise": lambda guard, x: throw(ValueError),
    "interrupt": lambda guard, x: throw(KeyboardInterrupt),
    "reenter": reenter,
    "free": lambda guard, x: hazards.empty(x),
    "free_and_reenter": lambda guard, x: (hazards.empty(x), reenter(guard, x)),
    "free_and_raise": lambda guard, x: (hazards.empty(x), throw(ValueError)),
    "change_classes": lambda guard, x: change_classes(x),
}


def hooks_reached(mode):
    guard, x = hazards.bind().check, hazards.model()
    Fuse.set()
    assert guard(x, mode) == mode
    return Fuse.reached


@pytest.mark.parametrize("earlier_calls", [0, 1, 2])  # before, during and after a recording
@pytest.mark.parametrize("mode", [0, 1])
@pytest.mark.parametrize("action", ACTIONS)
def test_action_in_each_hook(action, mode, earlier_calls):
    hooks, watched, outcomes = hooks_reached(mode), [], set()
    assert hooks > 30
    for delay in range(hooks):
        guard, x = hazards.bind().check, hazards.model()
        watched += [weakref.ref(p) for p in hazards.parts_of(x) if type(p) is hazards.Trap]
        assert [guard(x, mode) for _ in range(earlier_calls)] == [mode] * earlier_calls
        Fuse.set(delay, functools.partial(ACTIONS[action], guard, x))
        outcome = "interrupted"
        with contextlib.suppress(KeyboardInterrupt):
            outcome = guard(x, mode)
        outcomes.add(outcome)
        assert Fuse.reached > delay
        Fuse.set()
        assert guard(hazards.model(), mode) == mode
    del x
    gc.collect()
    assert not [reference for reference in watched if reference() is not None]
    expected = {"reenter": {mode}, "interrupt": {mode, "interrupted"}}.get(action, {mode, None})
    assert outcomes == expected
