"""Values as short text, whatever their size and whatever their `__repr__` does."""

import dataclasses
import itertools
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from guardgen.evaluate.claims import Raised
from guardgen.runtime.parts import derives

_WIDTH = 160
_ITEMS = 8


class _Short(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 80, 80

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """In the dict's own order, which a guard may depend on. reprlib would sort it."""
        pairs = (f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in x.items())
        return "{...}" if x and level <= 0 else f"{{{joined(pairs)}}}"


def clipped(text: str) -> str:
    """On one line of bounded width."""
    line = " ".join(part.strip() for part in text.splitlines())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."


def joined(texts: Iterable[str]) -> str:
    """The first few, with commas."""
    few = list(itertools.islice(texts, _ITEMS + 1))
    return ", ".join(few if len(few) <= _ITEMS else [*few[:_ITEMS], "..."])


def type_name(kind: type) -> str:
    module = getattr(kind, "__module__", "builtins")
    name = kind.__qualname__.rpartition("<locals>.")[2]
    return name if module in ("builtins", "__main__") else f"{module}.{name}"


def show(value: Any) -> str:
    if type(value) is Raised:
        return show_raised(value)
    try:
        return clipped(_Short().repr(value))
    except Exception:
        return f"<{type_name(type(value))} object>"


def show_raised(raised: Raised) -> str:
    args = raised.args
    is_message = len(args) == 1 and type(args[0]) is str and not issubclass(raised.kind, KeyError)
    message = clipped(args[0]) if is_message else joined(map(show, args))
    return f"{raised.kind.__name__}: {message}" if message else raised.kind.__name__


def show_frozen(frozen: Any, depth: int = 3) -> str:
    """The value that a snapshot was taken of."""
    if type(frozen) is not tuple:
        return show(frozen)
    if depth == 0:
        return "..."
    kind, parts = frozen[:2]
    shown: Iterator[str] = (show_frozen(part, depth - 1) for part in parts)
    if dataclasses.is_dataclass(kind):
        names = (field.name for field in dataclasses.fields(kind))
        shown = (f"{name}={part}" for name, part in zip(names, shown, strict=False))
    elif issubclass(kind, dict):
        shown = iter([f"{key}: {next(shown)}" for key in itertools.islice(shown, _ITEMS + 1)])
    elif derives(kind, "numpy", "ndarray") or derives(kind, "numpy", "generic"):
        return f"the {kind.__name__} of {next(shown)} and shape {show_frozen(parts[1])}"
    inside = joined(shown) + ("," if kind is tuple and len(parts) == 1 else "")
    brackets = {tuple: "({})", list: "[{}]", dict: "{{{}}}"}.get(kind, f"{kind.__name__}({{}})")
    return clipped(brackets.format(inside))
