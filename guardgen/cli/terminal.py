"""What the commands have in common in how they speak."""

import enum
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from guardgen.errors import SpecError

_PATIENCE_SECONDS = 1.0


class Status(enum.IntEnum):
    DONE = 0
    STALE = 1
    FAILED = 2
    INTERRUPTED = 130  # these two as a shell reports SIGINT and SIGPIPE
    PIPE_CLOSED = 141


class CommandError(Exception):
    """Something on the command line cannot be used."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\n  hint: {hint}" if hint else message)


class Colour(enum.IntEnum):
    BOLD = 1
    RED = 31
    GREEN = 32
    YELLOW = 33
    CYAN = 36


def say(text: str, colour: Colour | None = None, *, to: TextIO | None = None) -> None:
    """Print a line, in colour on a terminal only. What the stream cannot encode is escaped."""
    stream = to or sys.stdout
    is_welcome = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if colour and is_welcome and stream.isatty():
        text = f"\x1b[{colour.value}m{text}\x1b[0m"
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def report(error: Exception) -> None:
    if isinstance(error, SpecError):
        messages = list(map(str, error.problems))  # which start with `file:line:column:`
    elif isinstance(error, OSError) and error.filename:
        messages = [f"error: {error.filename}: {error.strerror}"]
    else:
        messages = [f"error: {error}"]
    for message in messages:
        headline, _, details = message.partition("\n")
        say(headline, Colour.RED, to=sys.stderr)
        if details:
            say(details, to=sys.stderr)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Stands in for `warnings.showwarning`, whose Python file and line mean nothing to a user."""
    say(f"warning: {message}", Colour.YELLOW, to=sys.stderr)


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """Say what is going on, if it goes on for long."""
    timer = threading.Timer(_PATIENCE_SECONDS, say, [f"{activity}..."], {"to": sys.stderr})
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
