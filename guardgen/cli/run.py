"""Run a command with every host on, in each Python process that it starts.

A host is turned on when the process imports its framework. The exit status is the command's.

examples:
  guardgen run python train.py
  guardgen run --report torchrun --nproc-per-node 8 train.py
"""

import argparse
import os
import signal
import sys
from pathlib import Path

from guardgen.cli.terminal import CommandError, Status

_STARTUP = Path(__file__).resolve().parents[1] / "startup"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--audit", action="store_true", help="run both guards, and compare them")
    parser.add_argument("--report", action="store_true", help="print the reports at exit")
    parser.add_argument("command", metavar="COMMAND...", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> Status:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CommandError("there is no command to run", "try `guardgen run python train.py`")
    settings = {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])),
        "GUARDGEN_RUN": ",".join(option for option in ("audit", "report") if vars(args)[option]),
    }
    sys.stdout.flush()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, os.environ | settings)
    except OSError as error:
        raise CommandError(f"could not run {command[0]}: {error.strerror}") from None
