"""Where objects keep their attributes and items, found without running any of their code."""

import functools
import sys
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, cast

from guardgen.guards.plain import is_plain
from guardgen.members import ABSENT, class_member, inherits

_Lookup = Callable[[type, str], Any]

MEMOISED = type(functools.cache(abs))
BUILT_IN_CONTAINERS = (dict, list, tuple, set, frozenset, deque)
TABLES = ("_parameters", "_buffers", "_modules")
"""Where `torch.nn.Module.__getattr__` looks, in that order."""


class Members(dict[tuple[int, str], Any]):
    """`class_member`, remembered for as long as one call is read or watched."""

    def __init__(self) -> None:
        self._classes: list[type] = []  # so that no other takes the id of one

    def of(self, kind: type, name: str) -> Any:
        try:
            return self[id(kind), name]
        except KeyError:
            self._classes.append(kind)
            return self.setdefault((id(kind), name), class_member(kind, name))


def own_attributes(value: Any, member: _Lookup = class_member) -> dict[str, Any] | None:
    """The instance's `__dict__`, if it has an ordinary one."""
    kind = type(value)
    if issubclass(kind, threading.local):
        return cast(dict[str, Any], threading.local.__getattribute__(value, "__dict__"))
    if not kind.__dictoffset__ or issubclass(kind, type) or hides_its_dict(kind, member):
        return None
    try:
        return cast(dict[str, Any], object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return None


def hides_its_dict(kind: type, member: _Lookup = class_member) -> bool:
    reader = member(kind, "__dict__")
    is_stock = reader is ABSENT or type(reader) in (GetSetDescriptorType, MemberDescriptorType)
    return bool(kind.__dictoffset__) and not is_stock


def tables_of(value: Any, attributes: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By name, the dicts whose items are read as a torch module's attributes."""
    if TABLES[0] not in attributes or not is_layer(value):
        return {}
    tables = {name: attributes.get(name) for name in TABLES}
    return {name: table for name, table in tables.items() if type(table) in (dict, OrderedDict)}  # type: ignore[misc]


def is_layer(value: Any) -> bool:
    return issubclass(type(value), getattr(sys.modules.get("torch.nn"), "Module", ()))


def is_tensor(value: Any) -> bool:
    return issubclass(type(value), getattr(sys.modules.get("torch"), "Tensor", ()))


def is_plain_dict(value: Any) -> bool:
    """Whether it is a dict that runs no code of a subclass's to find a key."""
    kind = type(value)
    if kind is dict or kind is OrderedDict or kind is defaultdict:
        return True
    methods = ("__getitem__", "__contains__", "__len__")
    is_stock = issubclass(kind, dict) and all(inherits(value, dict, name) for name in methods)
    return is_stock and class_member(kind, "__missing__") is ABSENT


def is_key(value: Any) -> bool:
    """Whether a guard can look it up, without keeping an object of the call's alive."""
    if type(value) is tuple:
        return all(map(is_key, value))
    if is_plain(value):
        return type(value) is not slice and value == value
    return issubclass(type(value), type) or (
        type(value).__module__ == "torch" and not is_tensor(value)
    )
