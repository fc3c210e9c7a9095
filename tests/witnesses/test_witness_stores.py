"""A guard that is called in the middle of a store, by a finalizer or by another thread."""

import threading
import types

import pytest
import ways
from model_parts import Key
from worlds import PADDING


class Holder:
    pass


class Intercepting:
    def __setattr__(self, name, value):
        vars(self)[name] = value


class Slotted:
    __slots__ = ("a", "padding", "value")


class Finalized:
    def __init__(self, action):
        self.action = action

    def __del__(self):
        self.action()


@pytest.fixture(scope="module")
def guards():
    return ways.build(
        "c",
        f"""
        frames:
          attribute:
            signature: (x)
            guards: {{x: {{.padding: {PADDING}, .value: {{len: 2, '[0]': {{len: 0}}}}}}}}
          item:
            signature: (x)
            guards:
              x:
                '["padding"]': {PADDING}
                contains: [value]
                '["value"]': {{len: 2, '[0]': {{len: 0}}}}
        """,
    )


def with_own_dict(owner):
    owner.__dict__ = {"padding": None, "value": None}
    return owner


def with_shared_keys():
    owner = type("Fresh", (), {})()
    owner.padding = owner.value = None
    vars(owner)
    return owner


def sharing_a_dict():
    """One object is read, and the store goes through another."""
    read, written = Intercepting(), with_own_dict(Holder())
    object.__setattr__(read, "__dict__", vars(written))
    return "attribute", read, written


def alone(owner):
    return "attribute", owner, owner


def through_its_dict(owner):
    return "item", vars(owner), owner


PLACES = {
    "inline": lambda: alone(type("Fresh", (), {})()),
    "shared_keys": lambda: alone(with_shared_keys()),
    "own_dict": lambda: alone(with_own_dict(Holder())),
    "namespace": lambda: alone(types.SimpleNamespace()),
    "slot": lambda: alone(Slotted()),
    "module": lambda: alone(types.ModuleType("settings")),
    "shared_dict": sharing_a_dict,
    "item": lambda: through_its_dict(with_own_dict(Holder())),
}


def in_another_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    "run", [lambda action: action(), in_another_thread], ids=["here", "thread"]
)
@pytest.mark.parametrize("is_rekeyed", [False, True])
@pytest.mark.parametrize("place", PLACES)
def test_old_value_is_being_released(guards, place, is_rekeyed, run):
    frame, read, written = PLACES[place]()
    guard, answers, names = getattr(guards, frame), [], {}
    exec("def store(owner, value): owner.value = value", names)  # with no history of its own
    written.padding, written.a = [None] * 8, 1
    for _ in range(100):
        names["store"](written, None)

    # The finalizer runs first: a tuple releases its items from the last.
    written.value = ([], Finalized(lambda: run(lambda: answers.append(guard(read)))))
    assert {guard(read) for _ in range(1100)} == {0}
    if is_rekeyed and place not in ("slot", "inline"):
        vars(written).setdefault(Key.A)  # moves the items, though the dict keeps its version
    names["store"](written, ())
    assert answers == [None]
