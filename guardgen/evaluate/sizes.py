"""The meaning of sizes, in `len`, `shape` and `strides`."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from guardgen.evaluate.claims import Claim, HasSize
from guardgen.evaluate.scope import Scope
from guardgen.spec.checks import Size, SizesCheck


def match_size(scope: Scope, claim: Claim, measure: str, size: Size, actual: int) -> None:
    """Bind the size if it is a new name, and otherwise compare with it."""
    if size.text == "_":
        return
    if isinstance(size.tree, ast.Name) and scope.is_new(size.text):
        scope.symbols[size.text] = actual
        return
    wanted = scope.value(size.tree)
    rule = HasSize(measure, size, wanted, at=claim.check.at)
    replace(claim, check=rule).require(actual == wanted, actual)


def match_sizes(
    scope: Scope, claim: Claim, check: SizesCheck, found: Sequence[Any], size_of: Callable[..., int]
) -> None:
    """Match the rank, then `size_of` each dimension that the check has a size for."""
    axes, rank = check.by_axis(), len(found)
    claim.require(rank >= len(axes) if check.open_ended else rank == len(axes), found)
    for axis, size in axes:
        if size.text != "_":
            match_size(scope, claim, f"{{}}.{check.key}[{axis}]", size, size_of(found[axis]))
