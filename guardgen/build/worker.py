"""Fill orders in another process, so that generating code does not hold the user's GIL."""

import pickle
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from guardgen.build import cache, processes
from guardgen.build.order import Order
from guardgen.errors import BuildError

_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as it; it.main()"
_DETACH = 'exec 3<&0; "$@" <&3 &'
_BATCH = 8

_wanted: "weakref.WeakKeyDictionary[Order, None]" = weakref.WeakKeyDictionary()


def want(order: Order) -> None:
    """Note an order that is going to be loaded. It is built even if the process exits first."""
    _wanted[order] = None


def forget(order: Order) -> None:
    _wanted.pop(order, None)


def load(order: Order) -> ModuleType:
    """As `cache.load`, but a build takes no more of this process than waiting for it."""
    try:
        if not cache.is_cached(order):
            status, output = processes.run(_command(), None, pickle.dumps(_batch(order)))
            if status:
                raise BuildError(output.strip() or f"the build ended with status {status}")
        return cache.load(order)
    finally:
        if not processes.are_stopped():
            forget(order)


def _batch(order: Order) -> list[Order]:
    """Starting Python is nearly half of a small build, so a backlog is taken several at a time."""
    others = [other for ref in _wanted.keyrefs() if (other := ref()) and other is not order]
    return [order, *others[: _BATCH - 1]] if len(others) >= _BATCH else [order]


def hand_over() -> None:
    """At exit, leave the orders to a process that outlives this one. So the next run gains."""
    if orders := list(_wanted):
        with suppress(OSError), tempfile.TemporaryFile() as file:
            pickle.dump(orders, file)
            file.seek(0)
            nowhere = subprocess.DEVNULL
            command = ["/bin/sh", "-c", _DETACH, "sh", *_command()]
            subprocess.run(
                command, stdin=file, stdout=nowhere, stderr=nowhere, start_new_session=True
            )


def _command() -> list[str]:
    return [sys.executable, "-c", _START, *map(str, sys.path)]


def main() -> None:
    """Only the first order's failure is reported. Each of the others will be asked for again."""
    failures = [_fill(order) for order in pickle.load(sys.stdin.buffer)]
    sys.exit(failures[0])


def _fill(order: Order) -> str | None:
    try:
        cache.fetch(order, Path.exists)
    except BuildError as error:
        return str(error)
    return None
