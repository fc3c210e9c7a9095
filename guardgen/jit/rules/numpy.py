"""NumPy's arrays, scalars and dtypes."""

import functools
import gc
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.registry import register
from guardgen.jit.rules.memory import note_compared, note_passed
from guardgen.jit.rules.namespaces import home_of
from guardgen.jit.rules.objects import guard_additions, guard_instance
from guardgen.spec import arrays
from guardgen.spec.expression import Expression

_OF_DTYPES = ("char", "num", "metadata")  # in which equal dtypes can differ
_OF_ADDRESSES = ("ctypes", "__array_interface__", "shares_memory", "may_share_memory")


def sizes(numbers: Iterable[int]) -> tuple[Expression, ...]:
    return tuple(map(_size, numbers))


@functools.lru_cache(maxsize=4096)
def _size(number: int) -> Expression:
    return Expression.constant(int(number))


@register("numpy.ndarray")
def guard_ndarray(trace: Trace) -> None:
    ndarray = sys.modules["numpy"].ndarray
    if trace.policy.arrays:
        trace.guard_identity()
    if type(trace.value) is ndarray:
        if not trace.visit(trace.policy.arrays):
            return
    elif not guard_instance(trace, ndarray):
        return
    array = ndarray.view(trace.value, ndarray)
    if _has_plain_layout(array):
        fields = (
            arrays.Dtype((array.dtype.name,)),
            arrays.Shape(sizes(array.shape)),
            arrays.Strides(sizes(stride // array.itemsize for stride in array.strides)),
            arrays.Writeable(array.flags.writeable),
        )
        can_move = not trace.policy.arrays and array.dtype.alignment > 1
        aligned = (arrays.Aligned(array.dtype.alignment),) if can_move else ()
        trace.check(arrays.Numpy(fields + aligned))
    else:
        trace.guard_type()
        trace.attr("dtype").guard()
        for detail in (trace.attr("shape"), trace.attr("strides")):
            detail.guard_equal()
        for flag in ("aligned", "writeable"):
            trace.attr("flags").attr(flag).guard_identity()
    _guard_details(trace)
    if not trace.policy.baked:
        note_passed(trace)
    if not trace.policy.contents and not trace.policy.baked:
        return
    note_compared(trace, array.nbytes)
    if array.dtype.hasobject and array.dtype.kind != "T":
        trace.apply(_objects_in).at(trace.path + ".flat").guard()
    else:
        trace.guard_equal()


def _guard_details(trace: Trace) -> None:
    """What little code looks at, and what would make most calls miss."""
    when = trace.builder.deduction.when
    when(_OF_DTYPES, lambda: trace.attr("dtype").guard())
    if trace.policy.objects:
        when(("base", "owndata"), lambda: trace.apply(_ownership).guard_equal())
        when(_OF_ADDRESSES, lambda: trace.apply(_address).guard_equal())


def _ownership(array: Any) -> tuple[object, ...]:
    return array.flags.owndata, type(array.base), getattr(array.base, "shape", None)


def _address(array: Any) -> int:
    return int(array.ctypes.data)


def _objects_in(array: Any) -> tuple[Any, ...]:
    """They have state of their own, which comparing them would not see."""
    ndarray = sys.modules["numpy"].ndarray
    return tuple(ndarray.view(array, ndarray).ravel().tolist())


def _has_plain_layout(array: Any) -> bool:
    """Whether the fields of the `numpy` check say all that there is to say of it."""
    if array.dtype.kind not in "biufc" or not array.dtype.isnative:
        return False
    is_aligned = array.ctypes.data % array.dtype.alignment == 0
    return is_aligned and all(stride % array.itemsize == 0 for stride in array.strides)


@register("numpy.generic")
def guard_numpy_scalar(trace: Trace) -> None:
    guard_additions(trace)
    if trace.policy.scalars:
        trace.guard_equal()
    else:
        trace.guard_type()
        trace.attr("dtype").guard()


@register("numpy.dtype")
def guard_dtype(trace: Trace) -> None:
    """The names of a structured one can be changed in place."""
    if trace.value.names is None:
        trace.guard_equal()
    else:
        trace.guard_type()
        trace.guard_repr()
    trace.guard_if_named(*_OF_DTYPES)


@register("numpy.ufunc")
def guard_ufunc(trace: Trace) -> None:
    trace.guard_identity()
    if trace.value.__name__.endswith(" (vectorized)"):
        trace.apply(_callables_in).guard()


def _callables_in(ufunc: Any) -> tuple[Any, ...]:
    """No attribute gives the function that was passed to `frompyfunc`."""
    return tuple(filter(callable, gc.get_referents(ufunc)))


@register("numpy._ArrayFunctionDispatcher")
def guard_dispatcher(trace: Trace) -> None:
    """Such as `np.sum`, which leads to a function in Python."""
    if trace.visit(pin=True) and type(inner := trace.value.__wrapped__) is FunctionType:
        home = home_of(trace, inner.__globals__)
        if home and inner.__globals__.get(inner.__name__) is trace.value:
            trace = home.attr("__dict__").item(inner.__name__)
            trace.guard_identity()
        trace.attr("__wrapped__").guard_uses()


register("numpy.str_", "numpy.bytes_")(guard_numpy_scalar)  # their first base is the builtin
