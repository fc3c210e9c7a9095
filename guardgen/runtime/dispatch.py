"""The arguments of `dispatch`."""

import typing
from typing import Any


def ordered_targets(
    frame: str, names: tuple[str, ...], targets: typing.Mapping[str, Any]
) -> tuple[Any, ...]:
    """The frame's targets, in the order of its entries."""
    if not hasattr(targets, "keys"):
        raise TypeError(f"targets must map the entry names of {frame} to callables")
    if missing := [name for name in names if name not in targets]:
        raise ValueError(f"the targets of {frame} lack the entries {missing}")
    if len(targets) != len(names):
        unknown = [name for name in targets if name not in names]
        raise ValueError(f"{frame} has no entries named {unknown}")
    for name in names:
        if not callable(targets[name]):
            raise TypeError(f"the target for {name!r} is not callable")
    return tuple([targets[name] for name in names])


def check_make(frame: str, has_result: bool, targets: Any, make: Any) -> None:
    if targets is not None:
        raise TypeError("dispatch takes targets or make, not both")
    if not has_result:
        raise ValueError(f"{frame} has no `returns`, so it has no keys for make")
    if not callable(make):
        raise TypeError("make is not callable")
