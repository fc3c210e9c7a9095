"""The Python back end's dispatchers, which join a frame's function to its targets."""

import types
import typing
from typing import Any

from guardgen.runtime.comparers import is_simple
from guardgen.runtime.inlining import has_signature_of, inlined
from guardgen.runtime.twins import traceable


def selecting(guard: Any, flag: str) -> Any:
    """A copy of the function that sees this global as true.

    It returns None for a miss, whatever the frame `raises`, and a result together with its entry.
    """
    names = guard.__globals__ | {flag: True}
    names.pop("__name__", None)  # or Dynamo would take the flag from the module of that name
    copy = types.FunctionType(guard.__code__, names, None, None, guard.__closure__)
    copy.__code__ = guard.__code__.replace()  # CPython specialises a code object for one globals
    copy.__defaults__, copy.__kwdefaults__ = guard.__defaults__, guard.__kwdefaults__
    return copy


def cached(find: Any) -> typing.Callable[[Any], Any]:
    """Put a dict before `find`, for the keys whose types and `==` together are strict."""
    quick: dict[Any, Any] = {}

    def target_of(key: Any) -> Any:
        parts = key if type(key) is tuple else (key,)
        mark = (*map(type, parts), key)
        try:
            return quick[mark]
        except KeyError:
            is_hashable = True
        except Exception:
            is_hashable = False
        target, *snapshot = find(key, is_hashable)
        if snapshot and all(map(is_plain_key, snapshot[0][1] if parts is key else snapshot)):
            quick[mark] = target
        return target

    return target_of


def is_plain_key(frozen: Any) -> bool:
    return is_simple(frozen) or type(frozen) not in (tuple, float, complex)


def dispatcher(select: Any, has_result: bool, targets: Any, on_miss: Any, target_of: Any) -> Any:
    """Check the arguments, and pass them on to their entry's target, or to their key's."""

    def call(*args: Any, **kwargs: Any) -> Any:
        found = select(*args, **kwargs) if kwargs else select(*args)
        if found is None:
            target = on_miss
        else:
            target = (
                target_of(found[1]) if target_of else targets[found[0] if has_result else found]
            )
        return target(*args, **kwargs) if kwargs else target(*args)

    return call


def joiner(flag: str = "", is_traced: bool = False) -> Any:
    """What `surface` needs. `flag` is the global that the module's functions may ask about."""

    def join(guard: Any, has_result: bool, targets: Any, on_miss: Any, find: Any) -> Any:
        if targets is None and find is None:
            return guard  # which does its own raising
        target_of = find and (traceable(cached(find)) if is_traced else cached(find))
        select = selecting(guard, flag) if flag in guard.__code__.co_names else guard
        callees = [*(targets or ()), *([] if hasattr(on_miss, "is_refuser") else [on_miss])]
        is_alike = not (find or is_traced) and all(
            has_signature_of(guard, callee) for callee in callees
        )
        call = inlined(select, (*targets, on_miss)) if is_alike else None
        return call or dispatcher(select, has_result, targets, on_miss, target_of)

    return join
