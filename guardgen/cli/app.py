"""Parses the command line, runs one command, and turns failures into messages.

A command is a module with a docstring, `configure(parser)` and `run(args) -> Status`. Every
command is imported for `--help`, so each imports the compiler only inside `run`.
"""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from guardgen.cli import build, diff, explain, profile, run, schema, show
from guardgen.cli.terminal import CommandError, Status, report, show_warning
from guardgen.errors import BuildError, SpecError, UnreachableEntryWarning

COMMANDS = {
    "build": build,
    "diff": diff,
    "explain": explain,
    "profile": profile,
    "run": run,
    "show": show,
    "schema": schema,
}

_EPILOG = """\
Run `guardgen COMMAND --help` for a command's options.
Exit status: 0 done, 1 stale, 2 bad input or a failed build."""


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), _rare_collections():
            warnings.simplefilter("always", UnreachableEntryWarning)
            warnings.showwarning = show_warning
            status: Status = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `guardgen diff | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.PIPE_CLOSED
    except (SpecError, BuildError, CommandError, OSError) as error:
        report(error)
        return Status.FAILED
    except KeyboardInterrupt:
        return Status.INTERRUPTED


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A large build makes big trees, and would spend half its time scanning them for garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="guardgen",
        description="Compile declarative JIT guard trees to flat Python and C.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        description = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=parser.formatter_class,
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes longer than the rest of `--help`."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("guardgen", version("guardgen"))
        parser.exit()
