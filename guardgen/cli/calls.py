"""A spec, its externs and some calls, as a command line gives them: in Python.

A command that takes calls uses `add_call_options` in `configure`, and `read_calls` in `run`.
"""

from __future__ import annotations

import argparse
import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from guardgen.cli.options import add_spec_argument, frame_named
from guardgen.cli.terminal import CommandError

if TYPE_CHECKING:
    from guardgen.evaluate.operands import Operands
    from guardgen.spec.model import Frame, Spec

_COLLECTOR = "lambda *args, **kwargs: (args, kwargs)"
_SETUP_HINT = "define names with -s CODE or -f FILE"


class Call(NamedTuple):
    text: str
    frame: Frame
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Workload(NamedTuple):
    spec: Spec
    operands: Operands
    calls: list[Call]
    names: dict[str, Any]  # which keep alive what the operands hold weakly


def add_call_options(parser: argparse.ArgumentParser) -> None:
    add_spec_argument(parser)
    parser.add_argument(
        "calls",
        nargs="+",
        metavar="CALL",
        help="a call of one of the spec's frames in Python, such as 'f(x, n=8)'",
    )
    parser.add_argument(
        "-s",
        "--setup",
        action="append",
        default=[],
        metavar="CODE",
        help="Python statements that define the externs and the names in the calls",
    )
    parser.add_argument(
        "-f",
        "--file",
        action="append",
        dest="setup",
        type=Path,
        metavar="FILE",
        help="a Python file that does so; each -s and -f runs in the order given",
    )


def read_calls(args: argparse.Namespace) -> Workload:
    """Run the spec's imports and the setup in one namespace, and evaluate the calls in it."""
    from guardgen.evaluate.operands import Operands
    from guardgen.spec.load import load

    spec = load(args.spec)
    parsed = [(text, *_parse(spec, text)) for text in args.calls]  # before a slow setup
    names = _set_up(spec, args.setup)
    if missing := [name for name in spec.externs if name not in names]:
        raise CommandError(f"the spec needs the externs {', '.join(missing)}", _SETUP_HINT)
    calls = []
    for text, frame, arguments in parsed:
        with user_code(f"`{text}`"):
            calls.append(Call(text, frame, *eval(compile(arguments, "<call>", "eval"), names)))
    with user_code("evaluating the spec's operands"):
        operands = Operands(spec, {name: names[name] for name in spec.externs})
    return Workload(spec, operands, calls, names)


@contextmanager
def user_code(what: str) -> Iterator[None]:
    """Turn what the user's own code raises into a message."""
    try:
        yield
    except (Exception, SystemExit) as error:
        hint = _SETUP_HINT if isinstance(error, NameError) else ""
        raise CommandError(f"{what} raised {type(error).__name__}: {error}", hint) from error


def _parse(spec: Spec, text: str) -> tuple[Frame, ast.Expression]:
    """The frame that is called, and an expression for the arguments."""
    try:
        call = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        call = None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        frame = spec.frames[0] if spec.frames else None
        hint = frame and f"write one such as '{frame.name}({frame.signature()})', in quotes"
        raise CommandError(f"`{text}` is not a call of a frame", hint or "")
    called = frame_named(spec, call.func.id)
    call.func = ast.parse(_COLLECTOR, mode="eval").body
    return called, ast.Expression(call)


def _set_up(spec: Spec, setup: list[str | Path]) -> dict[str, Any]:
    files = [step for step in setup if isinstance(step, Path)]
    sys.path[:0] = [str(path.resolve()) for path in (*(file.parent for file in files), Path())]
    names: dict[str, Any] = {"__name__": "__setup__"}
    for step in [*(f"import {module}" for module in spec.imports), *setup]:
        if isinstance(step, Path):
            _run_file(step, names)
        else:
            with user_code(f"`{step}`"):
                exec(step, names)
    return names


def _run_file(path: Path, names: dict[str, Any]) -> None:
    source = path.read_bytes()
    names["__file__"] = str(path)
    with user_code(str(path)):
        exec(compile(source, path, "exec"), names)
