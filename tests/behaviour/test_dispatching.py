"""`dispatch` checks, then calls the entry's target."""

import gc
import sys
import weakref

import pytest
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
