"""Show the merged tree of each frame.

This is what the generated code follows: tests that entries share are made
once, implied ones are gone, and entries that differ in constants are looked up.

examples:
  guardgen show rows.yaml
  guardgen show rows.yaml scale_rows --format dot | dot -Tsvg > rows.svg
"""

import argparse
import sys

from guardgen.cli.options import add_spec_argument, frame_named
from guardgen.cli.terminal import Status, say

_ASCII_LINES = str.maketrans("│├└─", "||`-")


def configure(parser: argparse.ArgumentParser) -> None:
    add_spec_argument(parser)
    parser.add_argument("frames", nargs="*", metavar="FRAME", help="show only these frames")
    parser.add_argument(
        "--format",
        choices=("text", "dot", "mermaid"),
        default="text",
        help="for a terminal, Graphviz or Mermaid (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> Status:
    from guardgen.cli.tree import drawings
    from guardgen.cli.tree.boxes import boxes
    from guardgen.spec.load import load

    spec = load(args.spec)
    frames = [frame_named(spec, name) for name in args.frames] or spec.frames
    draw = getattr(drawings, args.format)
    drawing = "\n".join(draw([boxes(spec, frame) for frame in frames]))
    is_unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    say(drawing if is_unicode else drawing.translate(_ASCII_LINES))
    return Status.DONE
