"""Run the same launches on stock Triton and accelerated, and see which code made each."""

import sys
import warnings

import guardgen

DIRECT = "no Python of Triton's"
LAUNCHER = "generated guards, then Triton's launcher"
TRITON = "Triton's own run"

_TRITONS_RUN, _TRITONS_LAUNCHERS = "dynamic_func", {"launch", "launch_unwatched"}


def outcome_of(recorder, call):
    """The call's launches, and the kernel that it returns or the error that it raises."""
    try:
        result = getattr(call(), "hash", None)
    except Exception as error:
        if isinstance(error, guardgen.AuditError):
            raise
        result = type(error), str(error)
    return recorder.launches(), result


def traced(call, called):
    """The call, which now notes in `called` the Python functions that the audit did not call."""
    depth_in_audit = 0

    def note(frame, event, _):
        nonlocal depth_in_audit
        if event == "call" and (depth_in_audit or frame.f_code.co_name == "audit"):
            depth_in_audit += 1
        elif event == "return" and depth_in_audit:
            depth_in_audit -= 1
        elif event == "call":
            called.add(frame.f_code.co_name)

    def run():
        sys.setprofile(note)
        try:
            return call()
        finally:
            sys.setprofile(None)

    return run


def route_of(called):
    return TRITON if _TRITONS_RUN in called else LAUNCHER if called & _TRITONS_LAUNCHERS else DIRECT


def compare(recorder, scenario, warns=None):
    """`launch(call, route)` makes the call a few times, and the last must go by this route.

    The scenario must leave things as it found them, and use the same tensors both times. What it
    returns is compared too. The result is the report.
    """

    def play(host):
        log = []

        def launch(call, route=DIRECT):
            for _ in range(4):
                called = set()
                log.append(outcome_of(recorder, traced(call, called)))
                if host:
                    host.wait()
            if host and route:
                assert route_of(called) == route, f"{log[-1]}\n{host.report()}"
            return log[-1]

        recorder.reset()
        log.append(scenario(launch))
        return log

    stock = play(None)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", guardgen.NotAcceleratedWarning)
        with guardgen.accelerate("triton", audit=True) as host:
            assert play(host) == stock
            report = host.report()
    reasons = [str(it.message) for it in caught if it.category is guardgen.NotAcceleratedWarning]
    assert [warns in reason for reason in reasons] == [True] if warns else not reasons, reasons
    return report
