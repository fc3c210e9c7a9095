"""What compiled code keeps of the call that it was made for."""

import contextlib
import gc
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from guardgen.jit.builder import Builder, Trace
from guardgen.runtime.parts import splitter

_DEEPEST, _MOST = 8, 20_000
_SHARED = (type, ModuleType, CodeType)


def kept_by(target: object, past: Collection[int] = ()) -> Iterator[Any]:
    """The objects near the target, through closures and attributes, but not `past` these ids."""
    seen, level = {id(target)}, [target]
    for _ in range(_DEEPEST):
        yield from level
        holders = (each for each in level if id(each) not in past)
        found = {id(part): part for holder in holders for part in _parts(holder)}
        level = [part for key, part in found.items() if key not in seen]
        seen.update(found)
        if not level or len(seen) > _MOST:
            return


def _parts(holder: Any) -> list[Any]:
    if type(holder) is FunctionType:
        return [holder.__closure__, holder.__defaults__, holder.__kwdefaults__]
    return [] if issubclass(type(holder), _SHARED) else gc.get_referents(holder)


def guard_kept(builder: Builder, target: object) -> None:
    """An object that is guarded by value, and that the code holds, would go on being used.

    An array that is itself an argument is left alone: compilers keep those as examples.
    """
    first, pinned = builder.aliases.first, builder.aliases.pinned
    loose = {
        key: trace
        for key, trace in first.items()
        if key not in pinned and trace.policy.objects and (trace.depth or key not in builder.passed)
    }
    for value in list(kept_by(target, {id(builder.fn), *first})) if loose else ():
        if trace := loose.get(id(value)):
            _guard_held(trace, may_be_replaced=id(value) not in builder.passed)


def _guard_held(trace: Trace, may_be_replaced: bool) -> None:
    """Another like it will do for an argument, for as long as the one that is held is unchanged."""
    if may_be_replaced:
        trace.under(trace.policy.but(whole=True, lenient=True)).guard()
    if may_be_replaced and not trace.policy.arrays and trace.policy.scalars:
        with contextlib.suppress(TypeError):  # from what cannot be compared by value
            if splitter(trace.value):
                return trace.builder.constant(trace.value, f"kept {trace.path}").guard_equal()
    trace.guard_identity()
