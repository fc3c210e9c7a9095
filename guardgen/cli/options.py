"""The options that say what to generate and where."""

import argparse
from pathlib import Path

DEFAULT_OUTPUT = Path("generated")
DEFAULT_BACKEND = "python"


def add_target_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "specs",
        nargs="+",
        type=Path,
        metavar="SPEC",
        help="a spec file, or a folder of .yaml and .yml files",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=DEFAULT_OUTPUT,
        metavar="DIR",
        help="the folder of generated files (default: %(default)s)",
    )
    parser.add_argument(
        "--backend",
        choices=("python", "c"),
        default=DEFAULT_BACKEND,
        help="the language to generate (default: %(default)s)",
    )


def target_words(args: argparse.Namespace) -> list[str]:
    """These options as someone would type them."""
    words = list(map(str, args.specs))
    if args.output != DEFAULT_OUTPUT:
        words += ["-o", str(args.output)]
    if args.backend != DEFAULT_BACKEND:
        words += ["--backend", args.backend]
    return words
