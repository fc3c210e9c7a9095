"""What evaluation found, as short text."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from guardgen.evaluate.claims import Raised
from guardgen.runtime.parts import derives
from guardgen.runtime.words import MOST_ITEMS, shown, shown_error
from guardgen.runtime.words import clipped as clipped
from guardgen.runtime.words import joined as joined
from guardgen.runtime.words import type_name as type_name


def show(value: Any) -> str:
    return shown_error(value.kind, value.args) if type(value) is Raised else shown(value)


def show_frozen(frozen: Any, depth: int = 3) -> str:
    """The value that a snapshot was taken of."""
    if type(frozen) is not tuple:
        return show(frozen)
    if depth == 0:
        return "..."
    kind, parts = frozen[:2]
    texts: Iterator[str] = (show_frozen(part, depth - 1) for part in parts)
    if dataclasses.is_dataclass(kind):
        names = (field.name for field in dataclasses.fields(kind))
        texts = (f"{name}={part}" for name, part in zip(names, texts, strict=False))
    elif issubclass(kind, dict):
        texts = iter([f"{key}: {next(texts)}" for key in itertools.islice(texts, MOST_ITEMS + 1)])
    elif derives(kind, "numpy", "ndarray") or derives(kind, "numpy", "generic"):
        return f"the {kind.__name__} of {next(texts)} and shape {show_frozen(parts[1])}"
    inside = joined(texts) + ("," if kind is tuple and len(parts) == 1 else "")
    brackets = {tuple: "({})", list: "[{}]", dict: "{{{}}}"}.get(kind, f"{kind.__name__}({{}})")
    return clipped(brackets.format(inside))
