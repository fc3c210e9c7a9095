"""The options that commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from guardgen.cli.terminal import CommandError

if TYPE_CHECKING:
    from guardgen.spec.model import Frame, Spec

DEFAULT_OUTPUT = Path("generated")
DEFAULT_BACKEND = "python"


def add_spec_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a spec file")


def frame_named(spec: "Spec", name: str) -> "Frame":
    frames = {frame.name: frame for frame in spec.frames}
    if name not in frames:
        raise CommandError(f"the spec has no frame `{name}`", f"it has {', '.join(frames)}")
    return frames[name]


def add_target_options(parser: argparse.ArgumentParser) -> None:
    """What to generate, and where."""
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
    parser.add_argument(
        "--portable",
        action="store_true",
        help="with --backend c: an extension for every release of torch, built with no C++",
    )


def target_words(args: argparse.Namespace) -> list[str]:
    """These options as someone would type them."""
    words = list(map(str, args.specs))
    if args.output != DEFAULT_OUTPUT:
        words += ["-o", str(args.output)]
    if args.backend != DEFAULT_BACKEND:
        words += ["--backend", args.backend]
    return words + ["--portable"] * args.portable
