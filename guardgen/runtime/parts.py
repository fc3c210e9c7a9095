"""How strict equality takes a composite value apart. Overrides in subclasses are never run."""

import builtins
import collections
import sys
from typing import Any

FROZEN_DICT: tuple[Any, ...] = (builtins.frozendict,) if sys.version_info >= (3, 15) else ()


def splitter(value: Any) -> Any:
    """The function that lists the parts of values like this one, or None for a leaf."""
    kind = type(value)
    if any(derives(kind, library, "Tensor") for library in ("torch", "paddle", "mindspore")):
        raise TypeError("a tensor cannot be compared by value: use `is`, or an array check")
    split = builtin_splitter(value)
    if not hasattr(kind, "__dataclass_fields__"):
        return split

    import dataclasses

    names = [field.name for field in dataclasses.fields(kind)]

    def fields(other: Any) -> list[Any]:
        found = [getattr(other, name, dataclasses.MISSING) for name in names]
        if split:
            found.append(set(split(other)) if issubclass(kind, set | frozenset) else split(other))
        return found

    return fields


def builtin_splitter(value: Any) -> Any:
    """As `splitter`, going by the built-in or NumPy type that the value derives from."""
    kind: Any = type(value)
    base: Any
    for base in (tuple, list, set, frozenset, collections.deque):
        if issubclass(kind, base):
            return lambda other, base=base: [*base.__iter__(other)]
    for base in (collections.OrderedDict, dict, *FROZEN_DICT):
        if issubclass(kind, base):
            return lambda other, base=base: [part for pair in base.items(other) for part in pair]
    if kind is slice or kind is range:
        return lambda other: [other.start, other.stop, other.step]
    if derives(kind, "numpy", "ndarray") or derives(kind, "numpy", "generic"):
        shape = sys.modules["numpy"].asarray(value).shape
        return lambda other: array_parts(other, shape)
    if kind is not float and kind.__eq__ is float.__eq__:
        return lambda other: [float.conjugate(other)]
    if kind is not complex and kind.__eq__ is complex.__eq__:
        return lambda other: [complex.conjugate(other).conjugate()]
    if derives(kind, "decimal", "Decimal"):
        return sys.modules["decimal"].Decimal.as_tuple
    return None


def shortcut(value: Any, parts: Any) -> Any:
    """What lets a composite be compared without being split, and by C without calling Python.

    True: its parts are what it stores. A tuple: they are these attributes. A frozenset: it has just
    these members. Bytes: it is a NumPy number with these bits. None: there is no shortcut.
    """
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        names = tuple([field.name for field in dataclasses.fields(kind)])
        return None if builtin_splitter(value) else names
    if kind is slice:
        return ("start", "stop", "step")
    if issubclass(kind, tuple | list | dict):
        return None if issubclass(kind, collections.OrderedDict) else True
    if issubclass(kind, set | frozenset):
        return frozenset(parts) if all(type(part) in (int, str) for part in parts) else None
    is_number = derives(kind, "numpy", "generic") and kind is value.dtype.type
    if is_number and value.dtype.char in "?bBhHiIlLqQefd" and value == value:
        return value.tobytes()
    return None


def is_unordered(kind: type) -> bool:
    return issubclass(kind, set | frozenset) and not hasattr(kind, "__dataclass_fields__")


def derives(kind: type, module: str, name: str) -> bool:
    """Whether the type derives from `module.name`. If the module is not loaded, it cannot."""
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def array_parts(value: Any, shape: tuple[int, ...]) -> list[Any]:
    """The dtype, shape and elements of a NumPy value; nothing if it has another shape."""
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value)
    if array.shape != shape:
        return []
    dtype, flat = array.dtype, array.reshape(-1)
    if dtype.names is not None:  # the names can be changed in place, and padding is no element
        elements = [array[name] for name in dtype.names]
        dtype = repr(dtype)
    elif dtype.kind == "c":
        elements = [flat.real, flat.imag]
    elif dtype.type is numpy.longdouble:  # padded, and wider than a Python float
        elements = [numpy.format_float_scientific(number) for number in flat]
    elif dtype.kind == "f" and flat.size > 1:
        flat = flat.copy()
        flat[numpy.isnan(flat)] = numpy.nan
        elements = [flat.tobytes()]
    elif dtype.kind in "biumMSU":
        elements = [(flat.astype("u1") if dtype.kind == "b" else flat).tobytes()]
    else:
        elements = flat.tolist()
    if derives(type(value), "numpy.ma", "MaskedArray"):
        elements.append(numpy.ma.getmaskarray(value))
    return [dtype, shape, *elements]
