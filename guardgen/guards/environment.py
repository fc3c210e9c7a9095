"""Guards on environment variables, which keep the values out of the spec."""

import functools
import os
from typing import Any

from guardgen.runtime.secrets import SHORTEST_SECRET, known_secrets

_variables: dict[Any, Any] = vars(os.environ)["_data"]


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
    if len(text) < SHORTEST_SECRET:
        return False
    return any(map(os.fsdecode(text).__contains__, known_secrets()))
