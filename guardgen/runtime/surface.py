"""What a module, or its `bind`, gives its user."""

import types
import weakref
from typing import Any

from guardgen.runtime.dispatch import ordered_targets


def dispatcher(guard: Any, table: tuple[Any, ...]) -> Any:
    """Check the arguments, and pass them on to their entry's target."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs:  # passing none would still copy the dict twice
            entry = guard(*args, **kwargs)
            return table[-1 if entry is None else entry](*args, **kwargs)
        entry = guard(*args)
        return table[-1 if entry is None else entry](*args)

    return call


def surface(entries: dict[str, tuple[str, ...]], frames: list[Any], join: Any) -> Any:
    """The frames by name, with `ENTRIES` and `dispatch`."""
    guards = dict(zip(entries, frames, strict=True))

    def dispatch(frame: str, targets: Any, on_miss: Any = None) -> Any:
        """A function that checks its arguments, then calls the target of the entry that holds."""
        table = ordered_targets(entries, frame, targets, on_miss)
        return join(guards[frame], table)

    return types.SimpleNamespace(**guards, ENTRIES=entries, dispatch=dispatch)


def unwrap(held: Any) -> Any:
    """A held operand as C compares it: a weak reference, or else a tuple of the one object."""
    return held if type(held) is weakref.ref else (held(),)
