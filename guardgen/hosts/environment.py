"""Keep the values of environment variables out of what a host writes."""

import os
import re

_TELLING = 8  # characters. A shorter value turns up in other text by chance.


class Environment:
    """The variables as they are now."""

    def __init__(self) -> None:
        self._names = {value: name for name, value in os.environ.items() if value}
        telling = sorted((v for v in self._names if len(v) >= _TELLING), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, telling)) or "(?!)")

    def has(self, value: object) -> bool:
        """Whether the value, or an item of it, is a variable's."""
        if type(value) is tuple:
            return any(map(self.has, value))
        return isinstance(value, str | bytes) and os.fsdecode(value) in self._names

    def shows_in(self, value: object) -> bool:
        """Whether the value, or an item of it, is text with a variable's in it."""
        if type(value) is tuple:
            return any(map(self.shows_in, value))
        return isinstance(value, str | bytes) and bool(self._pattern.search(os.fsdecode(value)))

    def redacted(self, text: str) -> str:
        return self._pattern.sub(lambda found: f"${self._names[found[0]]}", text)


def redacted(text: str) -> str:
    """The text, with `$NAME` in place of a variable's value."""
    return Environment().redacted(text)
