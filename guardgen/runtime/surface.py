"""What a module, or its `bind`, gives its user."""

import types
import typing
import weakref
from typing import Any

from guardgen.runtime.dispatch import check_make, ordered_targets
from guardgen.runtime.keys import finder


def surface(
    entries: dict[str, tuple[str, ...]],
    frames: list[Any],
    join: Any,
    misses: Any,
    keyed: typing.Container[str] = (),
) -> Any:
    """The frames by name, with `ENTRIES` and `dispatch`. Those that have `returns` are `keyed`.

    The back end's `join` makes a dispatcher, or without targets a function that raises on a miss.
    """
    guards = dict(zip(entries, frames, strict=True))

    def dispatch(frame: str, targets: Any = None, on_miss: Any = None, *, make: Any = None) -> Any:
        """A function that checks its arguments, then calls the target of their entry or key."""
        if frame not in entries:
            raise ValueError(f"no frame is named {frame!r}; the frames are {list(entries)}")
        if make is None:
            targets = ordered_targets(frame, entries[frame], targets)
        else:
            check_make(frame, frame in keyed, targets, make)
        if on_miss is not None and not callable(on_miss):
            raise TypeError("on_miss is not callable")

        find = None if make is None else finder(make)
        on_miss = misses.refuser(frame) if on_miss is None else on_miss
        return join(guards[frame], frame in keyed, targets, on_miss, find)

    raising = {
        frame: join(guards[frame], frame in keyed, None, misses.refuser(frame), None)
        for frame in misses.raises
    }
    return types.SimpleNamespace(**guards | raising, ENTRIES=entries, dispatch=dispatch)


def unwrap(held: Any) -> Any:
    """A held operand as C compares it: a weak reference, or else a tuple of the one object."""
    return held if type(held) is weakref.ref else (held(),)
