"""`raises` and `message`, and what the error of a miss says."""

import collections
import fractions
import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

SPEC = """
    imports: [fractions]
    externs: [Refused]
    frames:
      project:
        signature: (x, w, /, bias=None, *rest, mode="fast", **options)
        raises: Refused
        guards:
          x: {numpy: {shape: [rows, width]}}
          w:
            message: "w needs {width} rows, not {w}; {{width}} and {w.shape} and {0} are text"
            numpy: {shape: [width, _]}
          bias: {optional: true, len: rows}
          rest: {each: {type: tuple, len: n, "[0]": {len: n}}}
        where:
          - holds: width % 2 == 0
            message: "{width} is odd in {mode} mode"
        entries:
          - for: {tile: [2, 4]}
            name: tile_$tile
            guards: {mode: {equals: fast}}
            where: width <= $tile
          - message: no slow kernel for {mode}
            guards:
              options: {'["ratio"]': {type: fractions.Fraction}}
            entries:
              - {name: slow, guards: {mode: {in: [slow, exact], message: what is it}}}
              - {name: other, where: rows > 100}
      quiet:
        signature: (x, y=[])
        entries:
          - {name: either, guards: {x: {any_of: [{is: None}, {.size: {equals: 1}}]}}}
          - {name: keyed, where: 'x["k"] > len(y)'}
          - {name: apart, distinct: [x, x]}
      keyed:
        signature: (x)
        raises: KeyError
        guards: {x: {type: int}}
        returns: None
"""


class Refused(Exception):
    pass


@pytest.fixture(scope="module")
def guards(build):
    return build(SPEC, Refused=Refused)


def reason(function, *args, **kwargs):
    with pytest.raises(Refused) as caught:
        function(*args, **kwargs)
    assert caught.value.__context__ is None
    return str(caught.value)


def pair(width):
    return np.ones((3, width)), np.ones((width, 5))


def test_a_hit_returns_as_ever(guards):
    assert [guards.project(*pair(2)), guards.project(*pair(4), [0] * 3, ("a",))] == [0, 1]
    assert guards.keyed(1) is None


def test_a_reason_that_all_entries_share_is_the_whole_text(guards):
    assert (
        reason(guards.project, *pair(2), [0]) == "bias: expected length rows with rows = 3, got 1"
    )
    assert reason(guards.project, *pair(3)) == "3 is odd in fast mode"
    assert reason(guards.project, [], 0).startswith("x: expected a NumPy array, got ")


def test_a_message_stays_text(guards):
    assert reason(guards.project, pair(2)[0], "{mode}") == (
        "w needs 2 rows, not {mode}; {width} and {w.shape} and {0} are text"
    )


def test_the_item_that_fails_is_named(guards):
    assert reason(guards.project, *pair(2), None, ("a",), ("b", "c")) == (
        "rest[1]: expected length n with n = 1, got 2"
    )


def test_each_entry_has_its_reason_or_the_nearest_message(guards):
    assert reason(guards.project, *pair(6)).splitlines() == [
        "no entry of project holds for these arguments",
        "  tile_2: width <= 2: expected true, got false with width = 6",
        "  tile_4: width <= 4: expected true, got false with width = 6",
        "  slow, other: no slow kernel for fast",
    ]
    assert reason(guards.project, *pair(2), mode=1, ratio=fractions.Fraction(1)).splitlines()[
        1:
    ] == [
        "  tile_2, tile_4: mode: expected 'fast', got 1 of type int",
        "  slow: what is it",
        "  other: no slow kernel for 1",
    ]


def test_dispatch_raises_the_frames_class_unless_it_has_on_miss(guards):
    targets = dict.fromkeys(guards.ENTRIES["project"], lambda *_: "hit")
    assert reason(guards.dispatch("project", targets), *pair(3)) == "3 is odd in fast mode"
    call = guards.dispatch("project", targets, on_miss=lambda *_: "missed")
    assert [call(*pair(2)), call(*pair(3))] == ["hit", "missed"]
    with pytest.raises(KeyError, match="x: expected exactly the type int, got str"):
        guards.dispatch("keyed", make=lambda key: abs)("1")


def test_the_lookup_error_of_dispatch_says_why(guards):
    call = guards.dispatch("quiet", dict.fromkeys(guards.ENTRIES["quiet"], abs))
    table = collections.defaultdict(int)
    with pytest.raises(LookupError) as caught:
        call(table)
    assert not table
    assert str(caught.value).splitlines()[1:] == [
        "  either: x: no option holds (x: expected None, got defaultdict(<class 'int'>, {});"
        " x.size: expected to be readable,"
        " got AttributeError: 'collections.defaultdict' object has no attribute 'size')",
        "  keyed: x['k'] > len(y): expected true, got KeyError: 'k'",
        "  apart: x: expected another object than x, got the same one",
    ]
    with pytest.raises(LookupError, match=r"got false with x\['k'\] = 0, len\(y\) = 0"):
        call({"k": 0})


def test_a_miss_that_cannot_be_found_again_still_raises(guards):
    class Changing(dict):
        sizes = iter([0, 1])
        size = property(lambda self: next(self.sizes))

    with pytest.raises(LookupError, match="either: it missed, but holds when it is tried again"):
        guards.dispatch("quiet", dict.fromkeys(guards.ENTRIES["quiet"], abs))(Changing())


def test_a_reason_shows_no_secret(guards, monkeypatch):
    monkeypatch.setenv("TOKEN", "open-sesame-1234")
    assert "sesame" not in reason(guards.project, *pair(2), mode="open-sesame-1234")


def test_an_error_keeps_no_argument_once_it_is_gone(guards):
    x, w = pair(3)
    gone = weakref.ref(x)
    reason(guards.project, x, w)
    del x
    gc.collect()
    assert gone() is None


def test_what_is_raised_has_to_be_an_exception_class(build):
    with pytest.raises(TypeError, match="not an exception class"):
        build(SPEC, Refused=SimpleNamespace)


def test_the_reasons_do_not_keep_an_extern_that_only_an_operand_uses(build):
    spec = "externs: it\nframes: {f: {signature: (x), guards: {x: {is: it, has_attr: it}}}}"
    model = Refused()
    guards, gone = build(spec, it=model), weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None
    with pytest.raises(LookupError, match="expected the very object it"):
        guards.dispatch("f", {"entry_0": abs})(0)
