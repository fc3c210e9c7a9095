"""The table that `dispatch` calls through."""

import typing
from typing import Any


def ordered_targets(
    entries: dict[str, tuple[str, ...]], frame: str, targets: typing.Mapping[str, Any], on_miss: Any
) -> tuple[Any, ...]:
    """The frame's targets in entry order, followed by what to call on a miss."""
    if frame not in entries:
        raise ValueError(f"no frame is named {frame!r}; the frames are {list(entries)}")
    if not hasattr(targets, "keys"):
        raise TypeError(f"targets must map the entry names of {frame} to callables")
    names = entries[frame]
    if missing := [name for name in names if name not in targets]:
        raise ValueError(f"the targets of {frame} lack the entries {missing}")
    if len(targets) != len(names):
        unknown = [name for name in targets if name not in names]
        raise ValueError(f"{frame} has no entries named {unknown}")
    for name in names:
        if not callable(targets[name]):
            raise TypeError(f"the target for {name!r} is not callable")
    if on_miss is not None and not callable(on_miss):
        raise TypeError("on_miss is not callable")

    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise LookupError(f"no entry of {frame} holds for these arguments")

    return (*[targets[name] for name in names], refuse if on_miss is None else on_miss)
