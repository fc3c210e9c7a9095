"""Environment variables often hold secrets, so their values are kept out of all that is printed."""

import functools
import os
from typing import Any

HIDDEN = "<from the environment>"

_SHORTEST = 8  # a shorter value, such as `1` or `true`, cannot be told from any other text
_CUT = "..."  # where text was left out to fit a line

_variables: dict[Any, Any] = vars(os.environ)["_data"]
_scanned: dict[Any, Any] = {}
_values: dict[str, None] = {}  # with the earlier ones, which guards may still hold


class Unchanged(functools.partial[bool]):
    """A call that tells whether one variable, or with None all of them, is as it is now."""

    def __new__(cls, key: bytes | None) -> "Unchanged":
        if key is None:
            return super().__new__(cls, _variables.__eq__, _variables.copy())
        if key in _variables:
            return super().__new__(cls, _variables.items().__contains__, (key, _variables[key]))
        return super().__new__(cls, _variables.keys().isdisjoint, (key,))

    def __repr__(self) -> str:
        return "<a test of the environment>"


def reveals(text: str | bytes) -> bool:
    """Whether the text has a variable's value in it."""
    if len(text) < _SHORTEST:
        return False
    return any(map(os.fsdecode(text).__contains__, _known_values()))


def redacted(text: str) -> str:
    """Without any variable's value. Text that was cut short ends where a part of one shows."""
    values = _known_values()
    if _CUT in text:
        places = [text.find(value[:_SHORTEST]) for value in values]
        places += [text.find(_CUT) for value in values if value[-_SHORTEST:] in text]
        if found := [place for place in places if place >= 0]:
            text = text[: min(found)] + HIDDEN
    for value in values:
        text = text.replace(value, HIDDEN)
    return text


def _known_values() -> dict[str, None]:
    """Longest first, each also as `repr` would write it."""
    global _scanned, _values
    if _scanned != _variables:
        _scanned = _variables.copy()
        texts = [os.fsdecode(value) for value in _scanned.values() if len(value) >= _SHORTEST]
        forms = {*_values, *texts, *(repr(text)[1:-1] for text in texts)}
        _values = dict.fromkeys(sorted(forms, key=len, reverse=True))
    return _values
