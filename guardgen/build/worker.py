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
            status, output = processes.run(_command(), None, pickle.dumps([order]))
            if status:
                raise BuildError(output.strip() or f"the build ended with status {status}")
        return cache.load(order)
    finally:
        if not processes.are_stopped():
            forget(order)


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
    failure = None
    for order in pickle.load(sys.stdin.buffer):
        try:
            cache.fetch(order, Path.exists)
        except BuildError as error:
            failure = str(error)
    sys.exit(failure)
