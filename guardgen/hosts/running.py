"""Hosts that `guardgen run` turns on, which stay so until the process ends."""

import atexit
import os
import sys

from guardgen.hosts import accelerate, latest, opened_by_run


def turn_on(name: str, *, audit: bool, report: bool) -> None:
    accelerate(name, audit)
    opened_by_run.add(name)
    atexit.register(_finish, name, report)


def _finish(name: str, report: bool) -> None:
    host = latest[name]
    outcome = host.report()
    if report:  # in one write, which those of other ranks do not cut into
        sys.stderr.write(f"guardgen: {name} in process {os.getpid()}\n{outcome}\n")
    if host.audit:  # which raises a disagreement that nothing has yet
        host.close()
