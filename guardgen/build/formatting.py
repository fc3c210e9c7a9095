"""Lays out the Python files that people review."""

import ast
from pathlib import Path

from guardgen.errors import BuildError


def formatted(source: str, path: Path) -> str:
    import black  # slow to import, and a check does without
    from black.mode import TargetVersion

    mode = black.Mode({TargetVersion.PY310}, is_pyi=path.suffix == ".pyi")
    try:
        return black.format_str(source, mode=mode)
    except RecursionError:  # black gives up on a deep expression before Python does
        _require_parsable(source, path)
        return source


def _require_parsable(source: str, path: Path) -> None:
    try:
        ast.parse(source)
    except (SyntaxError, MemoryError, RecursionError) as error:
        raise BuildError(
            f"{path}: an expression would be nested too deeply for Python\n"
            "  hint: use --backend c, or move the deepest source into a function of your own"
        ) from error
