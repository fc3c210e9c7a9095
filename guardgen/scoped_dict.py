"""A dict that forgets, for passes that walk a tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class ScopedDict(dict[K, V]):
    """What is `put` inside a scope is undone when the scope ends. Values are never None."""

    def __init__(self) -> None:
        super().__init__()
        self._undo: list[tuple[K, V | None]] = []

    def put(self, key: K, value: V) -> None:
        self._undo.append((key, self.get(key)))
        self[key] = value

    @contextmanager
    def scope(self) -> Iterator[list[K]]:
        """Yields a list that, once the scope has ended, holds the keys that it added."""
        start = len(self._undo)
        added: list[K] = []
        yield added
        while len(self._undo) > start:
            key, old = self._undo.pop()
            if old is None:
                del self[key]
                added.append(key)
            else:
                self[key] = old
