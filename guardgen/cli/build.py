"""Generate a module from each spec.

The Python back end writes DIR/<stem>.py. The C back end writes DIR/<stem>.c,
its .pyi and the shared guardgen* files, and compiles the extension there.
Only files that change are written, and a failed build writes none.

examples:
  guardgen build rows.yaml
  guardgen build specs/ -o mypackage/guards --backend c --portable
  guardgen build specs/ --check
"""

import argparse
import sys

from guardgen.cli.options import add_target_options
from guardgen.cli.terminal import Colour, Status, progress, say

_FOR_SHIPPING = """\
note: this build is for the installed torch. For a wheel, add --portable: that
  one loads under every release, CPU or CUDA, and needs no C++ compiler."""


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check",
        action="store_true",
        help="write nothing; exit 1 if a generated file is stale, missing or edited",
    )
    mode.add_argument("--force", action="store_true", help="discard hand edits to generated files")


def run(args: argparse.Namespace) -> Status:
    return _check(args) if args.check else _write(args)


def _check(args: argparse.Namespace) -> Status:
    from guardgen.cli.freshness import compare

    return compare(args, lambda change: say(str(change), Colour.YELLOW))


def _write(args: argparse.Namespace) -> Status:
    from guardgen.build.toolchain import PINNED_READER
    from guardgen.cli.specs import generate_all
    from guardgen.output.folder import update

    modules = generate_all(args.specs, args.backend, args.portable)
    if modules is None:
        return Status.FAILED
    activity = "compiling" if args.backend == "c" else "formatting"
    with progress(f"{activity} {', '.join(sources.module for sources in modules)}"):
        outcome = update(args.output, modules, force=args.force)
    for path in outcome.written:
        say(f"wrote {path}", Colour.GREEN)
    for path in outcome.removed:
        say(f"removed {path}", Colour.YELLOW)
    if not outcome.written and not outcome.removed:
        say(f"{args.output} is up to date")
    elif any(PINNED_READER in sources.files for sources in modules):
        say(_FOR_SHIPPING, to=sys.stderr)
    return Status.DONE
