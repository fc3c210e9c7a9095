"""Pause the garbage collector while a large tree is built.

None of that is garbage, and the collector's passes over it grow faster than the tree does.
"""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_pauses: list[object] = []


@contextmanager
def collector_paused() -> Iterator[None]:
    """Only on the main thread: a background build must not undo the program's `gc.disable()`."""
    if not gc.isenabled() or threading.current_thread() is not threading.main_thread():
        yield
        return
    _pauses.append(None)
    gc.disable()
    try:
        yield
    finally:
        _resume()


def _resume() -> None:
    if _pauses:
        _pauses.clear()
        gc.enable()


if hasattr(os, "register_at_fork"):  # the thread that would resume it is not in the child
    os.register_at_fork(after_in_child=_resume)
