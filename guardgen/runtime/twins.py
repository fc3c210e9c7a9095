"""Give native frames with `traced: true` their twins, which are the Python back end's functions.

Dynamo cannot trace C, and C cannot hold a stand-in's symbolic sizes. So a *pair* calls the native
function, and turns to the twin for a stand-in. Dynamo finds only the twin in it.
"""

import functools
import operator
import sys
import types
from typing import Any

from guardgen.runtime.keys import finder


def add_twins(guards: Any, twins: Any, frames: tuple[str, ...], pair: Any) -> None:
    """`guards` and `twins` are both modules, or both what `bind` gave."""

    def paired(native: Any, twin: Any) -> Any:
        return functools.update_wrapper(pair(native, twin), twin, updated=())

    if hasattr(guards, "bind"):
        native_bind = guards.bind

        @functools.wraps(native_bind)
        def bind(**externs: Any) -> Any:
            add_twins(bound := native_bind(**externs), twins.bind(**externs), frames, pair)
            return bound

        guards.bind = bind
        return

    native_dispatch = guards.dispatch

    @functools.wraps(native_dispatch)
    def dispatch(frame: str, targets: Any = None, on_miss: Any = None, *, make: Any = None) -> Any:
        if frame not in frames:
            return native_dispatch(frame, targets, on_miss, make=make)
        once = made_once(make) if callable(make) else make
        ways = (native_dispatch, twins.dispatch)
        return paired(*[way(frame, targets, on_miss, make=once) for way in ways])

    guards.dispatch = dispatch
    for frame in frames:
        setattr(guards, frame, paired(getattr(guards, frame), getattr(twins, frame)))


def made_once(make: Any) -> Any:
    """`make` for two dispatchers to share."""
    find = finder(make)
    return lambda key: find(key, False)[0]


def traceable(target_of: Any) -> Any:
    """Let Dynamo find a key's target, or have it made, by a call that it does not trace."""
    is_compiling = sys.modules["torch"].compiler.is_compiling
    known = types.SimpleNamespace()  # since such a call can only give it a constant

    def name_of(key: Any) -> str:
        target = target_of(key)
        setattr(known, name := f"target_{id(target)}", target)
        return name

    vars(name_of)["_dynamo_marked_constant"] = True  # as torch.compiler.assume_constant_result does
    return lambda key: getattr(known, name_of(settled(key))) if is_compiling() else target_of(key)


def settled(key: Any) -> Any:
    """A target is made for one key, so the trace has to be for that key's sizes alone."""
    torch = sys.modules["torch"]
    if type(key) is tuple:
        return tuple([settled(part) for part in key])
    if type(key) is bool or isinstance(key, torch.SymBool):
        return True if key else False  # noqa: SIM210 (Dynamo keeps `bool(key)` symbolic)
    return operator.index(key) if type(key) is int or isinstance(key, torch.SymInt) else key
