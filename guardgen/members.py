"""What a value's class defines, found without running any of its code."""

import types
from typing import Any

from guardgen.runtime.access import stored_member

ABSENT: Any = object()

_HEAP_TYPE = 1 << 9
_PLAIN_READERS = (object, type, types.ModuleType, dict, tuple, list, types.FunctionType)


def class_member(kind: type, name: str) -> Any:
    """What the first class in the MRO stores under the name, or ABSENT."""
    return stored_member(kind, name, ABSENT)


def inherits(value: Any, base: type, name: str) -> bool:
    """Whether the value's type takes this member from the base."""
    return class_member(type(value), name) is class_member(base, name)


def reads_plainly(value: Any) -> bool:
    """Whether no Python code stands between the value and its attributes."""
    reader = class_member(type(value), "__getattribute__")
    return type(reader) is types.WrapperDescriptorType and reader.__objclass__ in _PLAIN_READERS


def is_changeable(kind: type) -> bool:
    """Whether the class can be given other members."""
    return bool(kind.__flags__ & _HEAP_TYPE)
