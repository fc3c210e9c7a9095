"""A specialised callable is copied and pickled as the one that it wraps would be."""

import copy
import pickle
import pkgutil
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

Specializer = Callable[[Callable[..., Any]], Any]


def make_copyable(specialized: Any, fn: Callable[..., Any], specializer: Specializer) -> None:
    """A copy that wraps another object is specialised anew, and starts with an empty cache."""

    def deep_copy(memo: dict[int, Any]) -> Any:
        twin = copy.deepcopy(fn, memo)
        return specialized if twin is fn else memo.get(id(specialized)) or specializer(twin)

    def reduce(protocol: int) -> str | tuple[Any, ...]:
        if isinstance(fn, FunctionType) and _named(fn) is not fn:
            return fn.__qualname__  # the name is the specialised function's, if it is anyone's
        try:
            pickle.dumps(specializer, protocol)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            warnings.warn(
                f"the copy will not be specialised, since its compiler or options cannot be"
                f" pickled: {error}",
                stacklevel=2,
            )
            return _same, (fn,)
        return specializer, (fn,)

    vars(specialized).update(__deepcopy__=deep_copy, __reduce_ex__=reduce)


def _named(fn: FunctionType) -> object:
    try:
        return pkgutil.resolve_name(f"{fn.__module__}:{fn.__qualname__}")
    except (ValueError, ImportError, AttributeError):
        return None


def _same(fn: Callable[..., Any]) -> Callable[..., Any]:
    return fn
