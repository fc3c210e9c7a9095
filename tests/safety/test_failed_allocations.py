"""Each allocation in turn fails, once or from then on."""

import _testcapi
import gc
import sys

import hazards
import pytest
from children import output_of

RETRIES = 40  # after so many hits in a row, the failure is past the end of the call


def with_failures(start, stop, function, *args):
    """The result, or "failed". A `stop` of 0 is none."""
    result = "failed"
    _testcapi.set_nomemory(start, stop)
    try:
        result = function(*args)
    except MemoryError:
        pass
    finally:
        _testcapi.remove_mem_hooks()
    return result


def fail_in_calls(is_lasting):
    sys.unraisablehook = lambda _: None  # a finalizer may fail too
    x, outcomes = hazards.model(), set()
    watched = [part for part in hazards.parts_of(x) if isinstance(part, hazards.Trap | list | dict)]
    counts = list(map(sys.getrefcount, watched))
    for earlier_calls in range(3):  # before, during and after a recording
        start = streak = 0
        while streak < RETRIES:
            call = hazards.dispatcher(hazards.bind())
            assert [call(x) for _ in range(earlier_calls)] == [0] * earlier_calls
            outcome = with_failures(start, 0 if is_lasting else start + 1, call, x, 0, 1)
            outcomes.add(outcome)
            start, streak = start + 1, streak + 1 if outcome == 0 else 0
            assert [call(x) for _ in range(3)] == [0] * 3
            x.plain.rows[-1][0] = 0
            assert call(x) is None
            x.plain.rows[-1][0] = 1000
    gc.collect()
    assert list(map(sys.getrefcount, watched)) == counts
    print(*outcomes)


def fail_in_making_frames():
    make_frames, join = hazards.module().__native__[:2]
    constants = gc.get_referents(hazards.bind().check.__self__)[0]
    x, outcomes = hazards.model(), set()
    for start in range(50):
        frames = with_failures(start, start + 1, make_frames, constants)
        guard = hazards.bind().check if frames == "failed" else frames[0]
        call = with_failures(start, start + 1, join, guard, False, (id, id), id, None)
        assert guard(x) == 0
        assert call == "failed" or call(x) == id(x)
        outcomes.add(f"{frames == 'failed'},{call == 'failed'}")
    print(*outcomes)


@pytest.mark.parametrize("is_lasting", [False, True])
def test_allocation_in_a_call(is_lasting):
    outcomes = set(output_of(fail_in_calls, is_lasting))
    assert {"0", "None"} <= outcomes <= {"0", "None", "failed"}


def test_allocation_in_bind():
    assert {"True,True", "False,False"} <= set(output_of(fail_in_making_frames))
