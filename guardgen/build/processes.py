"""Runs programs that end when this process does, however it ends."""

import os
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import IO, Any

from guardgen.errors import BuildError

_HOLD = 'read _ && exec "$@"'
"""Becomes the program once it is told to, which is when the program has a watcher."""

_WATCH = 'read _ || kill -s TERM -- "-$0"'
"""Ends a process group, and so a compiler's passes too, if its input closes without a line."""

_tethers: set[IO[bytes]] = set()
_starting = threading.RLock()  # a fork must not copy a pipe that is not in `_tethers` yet
_stopped = threading.Event()


def run(command: Sequence[str], folder: Path | None, feed: bytes = b"") -> tuple[int, str]:
    """The exit status, and all that the program wrote. It can read `feed`."""
    with _starting:
        if are_stopped():
            raise BuildError("the interpreter is exiting")
        held = ["/bin/sh", "-c", _HOLD, "sh", *command]
        program = _start(held, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
        watch = ["/bin/sh", "-c", _WATCH, str(program.pid)]
        watcher = _start(watch, bufsize=0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
        assert watcher.stdin
        _tethers.add(watcher.stdin)
    with program, watcher:
        try:
            output, _ = program.communicate(b"go\n" + feed)
        finally:
            with _starting:
                _tethers.discard(watcher.stdin)
        if not watcher.stdin.closed:
            watcher.communicate(b"done\n")
    return program.returncode, output.decode(errors="replace")


def _start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, start_new_session=True, **options)


def stop() -> bool:
    """End the running programs and refuse new ones. Whether there were any."""
    with _starting:
        _stopped.set()
        return _cut_tethers()


def are_stopped() -> bool:
    return _stopped.is_set()


def _cut_tethers() -> bool:
    were_any = bool(_tethers)
    while _tethers:
        _tethers.pop().close()
    return were_any


def _leave_to_parent() -> None:
    _cut_tethers()  # only the child's copies
    _starting.release()


os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_leave_to_parent
)
