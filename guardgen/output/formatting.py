"""Lays out the Python files that people review."""

import ast
from contextlib import suppress
from pathlib import Path

from guardgen.errors import BuildError
from guardgen.gc_pause import collector_paused

_TOO_DEEP = (SyntaxError, MemoryError, RecursionError)  # as Python's parser and black report it


@collector_paused()
def formatted(source: str, path: Path) -> str:
    """As black has it, unless an expression is too deep for black or for the brackets it adds."""
    if path.name == "guardgen_runtime.py":  # a copy of code that is laid out already
        return source

    from guardgen.output.quick_black import (
        laid_out,  # black is slow to import, and a check does without
    )

    with suppress(*_TOO_DEEP):
        return _parsed(laid_out(source, is_stub=path.suffix == ".pyi"))
    try:
        return _parsed(source)
    except _TOO_DEEP as error:
        raise BuildError(
            f"{path}: an expression would be nested too deeply for Python\n"
            "  hint: use --backend c, or move the deepest source into a function of your own"
        ) from error


def _parsed(text: str) -> str:
    ast.parse(text)
    return text
