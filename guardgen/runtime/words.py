"""Values as short text, whatever their size and whatever their `__repr__` does."""

import itertools
import re
import reprlib
import typing
from typing import Any

from guardgen.runtime.secrets import redacted

MOST_LETTERS: int = 160
MOST_ITEMS: int = 8
MESSAGE_FIELD: str = r"\{\{([^\W\d]\w*)\}\}|\{([^\W\d]\w*)\}"


class ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 80, 80

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """In the dict's own order, which a guard may depend on. reprlib would sort it."""
        pairs = (f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in x.items())
        return "{...}" if x and level <= 0 else f"{{{joined(pairs)}}}"

    def repr_instance(self, x: Any, level: int) -> str:
        """An array by its dtype and shape. To print its elements could wait for a device."""
        if hasattr(type(x), "shape") and hasattr(type(x), "dtype") and len(x.shape):
            dtype = str(x.dtype).rpartition(".")[2]
            return f"<{type(x).__name__} of {dtype}, shape {list(x.shape)}>"
        return super().repr_instance(x, level)


def clipped(text: str) -> str:
    """On one line of bounded width."""
    line = " ".join(part.strip() for part in redacted(text).splitlines())
    return line if len(line) <= MOST_LETTERS else f"{line[: MOST_LETTERS - 3]}..."


def joined(texts: typing.Iterable[str]) -> str:
    """The first few, with commas."""
    few = list(itertools.islice(texts, MOST_ITEMS + 1))
    return ", ".join(few if len(few) <= MOST_ITEMS else [*few[:MOST_ITEMS], "..."])


def type_name(kind: type) -> str:
    module = getattr(kind, "__module__", "builtins")
    name = kind.__qualname__.rpartition("<locals>.")[2]
    return name if module in ("builtins", "__main__") else f"{module}.{name}"


def shown(value: Any) -> str:
    try:
        return clipped(ShortRepr().repr(value))
    except Exception:
        return f"<{type_name(type(value))} object>"


def shown_error(kind: type, args: tuple[Any, ...]) -> str:
    is_message = len(args) == 1 and type(args[0]) is str and not issubclass(kind, KeyError)
    message = clipped(args[0]) if is_message else joined(map(shown, args))
    return f"{kind.__name__}: {message}" if message else kind.__name__


def message_names(message: str) -> list[str]:
    return [name for _, name in re.findall(MESSAGE_FIELD, message) if name]


def filled_in(message: str, values: typing.Mapping[str, Any]) -> str:
    """With each `{name}` replaced. A symbol that the call did not get as far as binding is `?`."""

    def field(found: re.Match[str]) -> str:
        if found[1]:
            return f"{{{found[1]}}}"
        value = values.get(found[2], "?")
        return clipped(value) if type(value) is str else shown(value)

    return re.sub(MESSAGE_FIELD, field, message)
