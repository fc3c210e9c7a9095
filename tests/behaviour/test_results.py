"""`returns`, and `dispatch` with `make`."""

import dataclasses
import enum
import gc
import json
import sys
import threading
import time
import weakref
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

SPEC = """
    frames:
      tiled:
        signature: (x, scale=1, *, causal=False)
        guards:
          x: {len: n}
        returns: (tile_of_x, n % 4 == 0, scale * 2, causal)
        entries:
          - name: nested
            where: n < 3
            guards: {"x[0]": {len: tile_of_x}}
          - name: named
            returns: x.name
          - name: fixed
            where: n < 100
            returns: (64, "wide")
      whole:
        signature: (key)
        returns: key
      parts:
        signature: (key, other=0)
        returns: (key, other + 1)
      either:
        signature: (key, whole)
        entries:
          - {where: whole, returns: key}
          - returns: (key[0], key[1])
      numbered:
        signature: (x)
"""


class Named(list):
    name = None


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass
class Options:
    size: object


@dataclasses.dataclass(eq=False)
class Loose:
    size: object


def different_keys():
    """Each is strictly equal to none but its own like in another such list."""
    numbers = [0, 1, -1, False, True, 0.0, -0.0, 1.0, float("nan"), 1j, complex(-0.0, 1)]
    large = [sign * 2**power + step for sign in (1, -1) for power in (62, 63) for step in (-1, 0)]
    nested = [(), (1,), (True,), (1.0,), ((1,),), [1], [True], {1}, {1.0}, {"a": 1}, {"a": True}]
    texts = [None, "".join("ab"), b"ab", "", Colour.RED, Colour.BLUE, int]
    numpy = [np.dtype("f4"), np.dtype("f8"), np.float64(1), np.int64(1), np.ones(2), np.ones(3)]
    objects = [Fraction(1), Decimal(1), Decimal("1.0"), Options(1), Options(1.0), Loose(1)]
    return [*numbers, *large, *nested, *texts, *numpy, *objects, frozenset({1}), slice(1)]


@pytest.fixture(scope="module")
def guards(build):
    return build(SPEC)


def recorder(made):
    def make(key):
        made.append(key)
        number = len(made) - 1
        return lambda *args, **kwargs: number

    return make


def test_the_nearest_result_is_returned(guards):
    assert guards.tiled(["abc"], 2.5, causal=True) == (3, False, 5.0, True)
    assert guards.tiled([0] * 4) == (64, "wide")
    assert guards.tiled([0] * 100) is None
    assert guards.tiled(["abc"], 2**62)[2] == 2**63


def test_an_entry_whose_result_raises_does_not_hold(guards):
    assert guards.tiled(["abc"], None) == (64, "wide")


def test_targets_are_still_chosen_by_entry(guards):
    call = guards.dispatch("tiled", {n: lambda *_, n=n: n for n in guards.ENTRIES["tiled"]})
    assert [call(["a"]), call(Named()), call(["a"], None)] == ["nested", "named", "fixed"]


def test_none_is_a_key_like_any_other(guards):
    made = []
    call = guards.dispatch("tiled", make=recorder(made), on_miss=lambda *_: "missed")
    assert [call(Named()), call(Named()), call(3)] == [0, 0, "missed"]
    assert made == [None]


def test_the_target_gets_the_arguments_as_they_came(guards):
    call = guards.dispatch("tiled", make=lambda key: lambda *a, **k: (key[0], a, k))
    assert [call(["ab"], scale=3) for _ in range(2)] == [(2, (["ab"],), {"scale": 3})] * 2
    with pytest.raises(LookupError):
        call(3)


@pytest.mark.parametrize("frame", ["whole", "parts"])
def test_keys_are_compared_strictly(guards, frame):
    call = guards.dispatch(frame, make=recorder([]))
    for _ in range(7):
        assert list(map(call, different_keys())) == list(range(len(different_keys())))


def test_a_key_is_the_same_however_it_was_put_together(guards):
    made = []
    call = guards.dispatch("either", make=recorder(made))
    assert [call((1, "a"), whole) for whole in (True, False) * 2] == [0] * 4


def test_any_number_of_keys(guards):
    made = []
    call = guards.dispatch("parts", make=recorder(made))
    for _ in range(2):
        assert [call(str(n % 50), n // 50) for n in range(3000)] == list(range(3000))
    assert made[51] == ("1", 2)


def test_a_key_that_changes_later_is_another_key(guards):
    call = guards.dispatch("parts", make=recorder([]))
    for key in (Options(1), Loose(1)):
        first = call(key)
        key.size = 2
        assert [call(key), call(type(key)(1))] == [first + 1, first]


def test_a_failure_of_make_is_not_remembered(guards):
    outcomes = iter([lambda: 1 / 0, lambda: 3, lambda: abs])
    call = guards.dispatch("whole", make=lambda key: next(outcomes)())
    with pytest.raises(ZeroDivisionError):
        call(-1)
    with pytest.raises(TypeError, match="make returned int, which is not callable"):
        call(-1)
    assert [call(-1), call(-1)] == [1, 1]


def test_what_cannot_be_a_key_is_refused(guards):
    with pytest.raises(TypeError, match=r"cannot be a key.*SimpleNamespace"):
        guards.dispatch("parts", make=recorder([]))(SimpleNamespace())


def test_make_may_call_the_dispatcher(guards):
    def make(key):
        below = call(key - 1) if key else 0
        return lambda _: below + 1

    call = guards.dispatch("whole", make=make)
    assert [call(40), call(20)] == [41, 21]


def test_threads_make_each_key_once(guards, eager_switching):
    made, answers = [], []

    def make(key):
        made.append(key)
        time.sleep(0.0001)
        return lambda *_: key[0]

    call = guards.dispatch("parts", make=make)
    threads = [
        threading.Thread(target=lambda: answers.append([call(n) for n in range(200)]))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == [list(range(200))] * 4
    assert len(made) == 200


def test_a_dispatcher_that_its_targets_refer_to_is_collected(guards):
    def make(key):
        return lambda _, cycle=holder: 0

    holder = Named()
    holder.append(guards.dispatch("whole", make=make))
    holder[0](1)
    gone, holder = weakref.ref(holder), None
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize(
    ("frame", "arguments", "error", "words"),
    [
        ("numbered", {"make": abs}, ValueError, "has no `returns`"),
        ("whole", {"make": 3}, TypeError, "make is not callable"),
        ("whole", {"make": abs, "targets": {"entry_0": abs}}, TypeError, "not both"),
        ("whole", {}, TypeError, "targets must map"),
    ],
)
def test_a_misuse_of_make_is_refused(guards, frame, arguments, error, words):
    with pytest.raises(error, match=words):
        guards.dispatch(frame, **arguments)


def test_no_argument_or_result_is_leaked(guards):
    part, plain = (
        Fraction(1, 3),
        guards.dispatch("parts", {"entry_0": slice}, on_miss=lambda *_: None),
    )
    keyed = guards.dispatch("parts", make=recorder([]), on_miss=lambda *_: None)

    def after(rounds):
        for function in (guards.parts, plain, keyed) * rounds:
            function(part, part), function([part], 2**70), function(part, None)
        gc.collect()
        return sys.getrefcount(part), sys.getallocatedblocks()

    (references, blocks), (later_references, later_blocks) = after(300), after(1000)
    assert later_references == references
    assert later_blocks - blocks < 500


def test_a_result_from_deep_in_the_tree(build):
    """Python moves what is nested this deeply into a closure."""
    node = {"returns": "None"}
    for level in reversed(range(20)):
        inner = {"guards": {f"x[{level}]": {"equals": 1}}, "entries": [node, {"where": "x.a"}]}
        node = {"entries": [inner, {"where": f"len(x) == {level}", "returns": level}]}
    frame = {"signature": "(x)", "raises": "ValueError", "returns": "x", **node}
    guards = build(json.dumps({"frames": {"f": frame}}))
    assert [guards.f([1] * n) for n in range(21)] == [*range(20), None]
    call = guards.dispatch("f", make=lambda key: lambda x: key, on_miss=lambda x: "missed")
    assert [call([1] * 19), call([1] * 20), call([1] * 18 + [0] * 9)] == [19, None, "missed"]
