"""`dispatch` checks, then calls the entry's target."""

import functools
import gc
import sys
import types
import weakref

import pytest
import ways
from tables import guards_fixture

guards = guards_fixture(
    """
    frames:
      f:
        signature: (x, /, n=1, *rest, mode="a", **named)
        entries:
          - {name: one, guards: {x: {equals: 1}}}
          - {name: sized, guards: {x: {len: _}}}
      nothing:
        signature: ()
        entries: []
    """
)


def echo(name):
    return lambda *args, **kwargs: (name, args, kwargs)


TARGETS = {"sized": echo("sized"), "one": echo("one")}


def test_arguments_arrive_as_passed(guards):
    call = guards.dispatch("f", TARGETS)
    assert call(1) == ("one", (1,), {})
    assert call("ab", n=2) == ("sized", ("ab",), {"n": 2})
    assert call(1, 2, 3, x=4, mode="b") == ("one", (1, 2, 3), {"x": 4, "mode": "b"})
    assert list(call(1, mode="b", n=2)[2]) == ["mode", "n"]


def test_miss(guards):
    with pytest.raises(LookupError, match="no entry of f"):
        guards.dispatch("f", TARGETS)(2)
    assert guards.dispatch("f", TARGETS, on_miss=echo("miss"))(2, n=3) == ("miss", (2,), {"n": 3})
    assert guards.dispatch("nothing", {}, on_miss=list)() == []


def test_call_that_does_not_fit_is_no_miss(guards):
    with pytest.raises(TypeError):
        guards.dispatch("f", TARGETS, on_miss=echo("miss"))()


def test_any_callable_is_a_target(guards):
    class Falsy:
        def __bool__(self):
            return False

        def __call__(self, x):
            return "called"

    call = guards.dispatch("f", {"one": float, "sized": "-".join}, on_miss=Falsy())
    assert [call(1), call("ab"), call(2)] == [1.0, "a-b", "called"]


def test_exception_of_a_target_propagates(guards):
    call = guards.dispatch("f", TARGETS | {"one": lambda x: x // 0}, on_miss=echo("miss"))
    with pytest.raises(ZeroDivisionError):
        call(1)


@pytest.mark.parametrize(
    ("frame", "targets", "on_miss", "error", "words"),
    [
        ("g", TARGETS, None, ValueError, "no frame is named 'g'"),
        ("f", {"one": print}, None, ValueError, r"lack the entries \['sized'\]"),
        ("f", TARGETS | {"two": print}, None, ValueError, r"no entries named \['two'\]"),
        ("f", TARGETS | {"one": 1}, None, TypeError, "'one' is not callable"),
        ("f", [print, print], None, TypeError, "must map the entry names"),
        ("f", TARGETS, 1, TypeError, "on_miss is not callable"),
    ],
)
def test_bad_table_is_refused(guards, frame, targets, on_miss, error, words):
    with pytest.raises(error, match=words):
        guards.dispatch(frame, targets, on_miss=on_miss)


def test_table_is_copied(guards):
    targets = dict(TARGETS)
    call = guards.dispatch("f", targets)
    targets.clear()
    assert call(1)[0] == "one"


def test_target_may_call_its_dispatcher(guards):
    call = guards.dispatch("f", {"one": lambda x: 0, "sized": lambda x: 1 + call(x[0])})
    assert call([[[1]]]) == 3


def test_endless_recursion_is_an_exception(guards):
    call = guards.dispatch("f", TARGETS, on_miss=lambda x: call(x))
    with pytest.raises(RecursionError):
        call(None)


def test_cycle_through_a_target_is_collected(guards):
    class Owner:
        def run(self, x):
            return x

    owner = Owner()
    owner.call = guards.dispatch("f", {"one": owner.run, "sized": owner.run})
    ref = weakref.ref(owner)
    del owner
    gc.collect()
    assert ref() is None


def test_nothing_is_kept(guards):
    call, hit, miss = guards.dispatch("f", TARGETS, on_miss=echo("miss")), [], object()
    before = sys.getrefcount(hit), sys.getrefcount(miss)
    call(hit, miss, miss, other=hit)
    call(miss, mode=hit)
    assert (sys.getrefcount(hit), sys.getrefcount(miss)) == before


ALIKE = """
    externs: [limit]
    frames:
      tested:
        signature: (x, /, ENTRY=2, *rest, mode="a", **more)
        entries:
          - {name: first, where: [x.a > limit, x.a < 5, x.b, x.c, x.d, x.a != 4, mode == "a"]}
          - {name: second, where: x.a > ENTRY}
      looked_up:
        signature: (x, /, ENTRY=2, *rest, mode="a", **more)
        entries: [{for: {n: [1, 2, 3, 4]}, name: n$n, guards: {x.a: {equals: $n}}}]
      keyed:
        signature: (x, /, ENTRY=2, *rest, mode="a", **more)
        raises: ValueError
        entries: [{name: first, returns: 1 // x.a}, {name: second, returns: x.a}]
"""


@pytest.mark.parametrize("frame", ["tested", "looked_up", "keyed"])
def test_targets_with_the_frames_signature_get_the_same_calls(build, frame):
    def target(name):
        def call(x, /, ENTRY=2, *rest, mode="a", **more):
            assert sys.exc_info() == (None, None, None)
            calls.append((name, ENTRY, rest, mode, more))
            raise ZeroDivisionError

        return call

    guards, calls = build(ALIKE, limit=0), []
    targets = {name: target(name) for name in guards.ENTRIES[frame]}
    alike = guards.dispatch(frame, targets, target(None))
    wrapped = {name: functools.partial(call) for name, call in targets.items()}
    unalike = guards.dispatch(frame, wrapped, target(None))
    for x in [None, *(types.SimpleNamespace(a=a, b=1, c=1, d=1) for a in range(7))]:
        for args, kwargs in [((), {}), ((5, 6), {"x": 1}), ((), {"mode": "b", "ENTRY": 0})]:
            for call in (alike, unalike):
                with pytest.raises(ZeroDivisionError):
                    call(x, *args, **kwargs)
    assert calls[::2] == calls[1::2]
    assert {name for name, *_ in calls} == {None, *targets}


def test_a_target_keeps_its_own_defaults(build):
    def target(x, /, ENTRY=2.0, *rest, mode="a", **more):
        return ENTRY

    guards = build(ALIKE, limit=0)
    call = guards.dispatch("keyed", {"first": target, "second": target})
    assert repr(call(types.SimpleNamespace(a=1))) == "2.0"


@pytest.mark.parametrize("frame", ["tested", "looked_up", "keyed"])
def test_python_calls_such_targets_from_the_function_that_checks(frame):
    def target(x, /, ENTRY=2, *rest, mode="a", **more):
        caller = sys._getframe(1)
        return caller.f_code.co_name, caller.f_locals.get("x_a")

    guards = ways.build("python", ALIKE, limit=0)
    call = guards.dispatch(frame, dict.fromkeys(guards.ENTRIES[frame], target))
    assert call(types.SimpleNamespace(a=3)) == (frame, None)
