"""Show what a build would change.

Prints a unified diff from the files on disk to what `guardgen build` would
write, and exits 1 if there is a difference. Writes nothing.
"""

import argparse
import io
from typing import TYPE_CHECKING

from guardgen.cli.options import add_target_options
from guardgen.cli.terminal import Colour, Status, say

if TYPE_CHECKING:
    from guardgen.output.survey import Change

_COLOURS = {"+": Colour.GREEN, "-": Colour.RED, "@": Colour.CYAN}


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)


def run(args: argparse.Namespace) -> Status:
    from guardgen.cli.freshness import compare

    return compare(args, _show)


def _show(change: "Change") -> None:
    from difflib import unified_diff

    sides = change.old, change.new
    if sides == (None, None):  # an extension or a package, which has no lines to show
        say(str(change), Colour.YELLOW)
        return
    old, new = (io.StringIO(text).readlines() for text in sides)
    old_name, new_name = ("/dev/null" if text is None else str(change.path) for text in sides)
    for number, line in enumerate(unified_diff(old, new, old_name, new_name)):
        say(line.removesuffix("\n"), Colour.BOLD if number < 2 else _COLOURS.get(line[0]))
        if not line.endswith("\n"):
            say("\\ No newline at end of file")
