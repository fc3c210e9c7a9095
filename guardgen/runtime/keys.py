"""The targets that `make` has made, by their keys. Keys are compared by strict equality."""

import collections
import threading
import typing
from typing import Any

from guardgen.runtime.parts import is_unordered, splitter
from guardgen.runtime.snapshots import freeze


def fingerprint(value: Any) -> Any:
    """Something hashable that is `==` for strictly equal values, and only for those."""
    kind = type(value)
    if kind is int or kind is str or kind is bool or value is None:
        return kind, value
    if kind is float or kind is complex:
        return kind, value.real.hex(), value.imag.hex()
    split = splitter(value)
    if split is None:
        return kind, value
    parts = [*map(fingerprint, split(value))]
    if is_unordered(kind):
        return kind, frozenset(collections.Counter(parts).items())
    return kind, tuple(parts)


class Made:
    """One key's target. Threads that want it wait for the one that is making it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.target: Any = None
        self.snapshots = 0


def finder(make: typing.Callable[[Any], Any]) -> typing.Callable[[Any, bool], tuple[Any, ...]]:
    """A function that gives a key's target, followed by the key's snapshot if that is wanted.

    A back end files the snapshot in a quicker table of its own. It gets only a few for one key, so
    that keys which it cannot find again do not fill that table.
    """
    targets: dict[Any, Made] = {}

    def find(key: Any, wants_snapshot: bool) -> tuple[Any, ...]:
        try:
            mark = fingerprint(key)
            made = targets.get(mark) or targets.setdefault(mark, Made())
        except TypeError as error:
            raise TypeError(f"what `returns` gave cannot be a key: {error}") from None
        snapshot = (freeze(key),) if wants_snapshot and made.snapshots < 4 else ()
        with made.lock:
            if made.target is None:
                target = make(key)
                if not callable(target):
                    raise TypeError(f"make returned {type(target).__name__}, which is not callable")
                made.target = target
            made.snapshots += len(snapshot)
        return made.target, *snapshot

    return find
