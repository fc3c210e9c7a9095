"""A folder for one run of a compiler. It is in the cache, where a killed build's gets swept up."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guardgen.build import store

_IN_USE = "in-use.lock"


@contextmanager
def workshop() -> Iterator[Path]:
    """Not a TemporaryDirectory, which the child of a fork would remove as it exits."""
    from filelock import FileLock, Timeout  # slow to import, and a hit does without

    parent = store.root() / "building"
    parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(parent.with_suffix(".lock")):
        for other in parent.iterdir():
            with suppress(Timeout, OSError), FileLock(other / _IN_USE, timeout=0):
                shutil.rmtree(other)
        folder = Path(tempfile.mkdtemp(dir=parent))
        lock = FileLock(folder / _IN_USE)
        lock.acquire()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
