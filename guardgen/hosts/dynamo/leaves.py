"""From each of Dynamo's leaves to checks, where the language has a sure way to say it."""

import enum
import types
import weakref
from typing import Any

import torch

from guardgen.hosts.dynamo.externs import Externs, is_literal
from guardgen.hosts.dynamo.lookups import look_up
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.hosts.dynamo.recording import Call
from guardgen.members import ABSENT, inherits
from guardgen.runtime.parts import splitter
from guardgen.spec import checks

_CONSTANTS = {
    "add_none_match_guard": "None",
    "add_true_match_guard": "True",
    "add_false_match_guard": "False",
}
_COMPOSITES = (tuple, list, set, frozenset, torch.Size)
_ALIKE_IF_EQUAL = (int, bool, str, bytes, types.NoneType, torch.device)
_SINGLETONS = (torch.dtype, torch.layout, torch.memory_format, enum.Enum, type)
_LASTING = (
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, property, staticmethod, classmethod),
    *(types.EllipsisType, types.NotImplementedType, types.NoneType, bool, object),
    *(torch.dtype, torch.layout, torch.memory_format),
)
"""Types without weak references whose instances belong to a class or a module, or hold nothing."""


class Leaves:
    def __init__(self, externs: Externs) -> None:
        self._externs = externs

    def translate(self, place: Place, leaf: Call) -> bool:
        """Add the checks that stand for the leaf. False if only torch itself can judge it."""
        value = place.example
        match leaf.name, leaf.arguments:
            case "add_type_match_guard", {"address": address} if address == id(type(value)):
                place.require(checks.Type(self._externs.operand(type(value))))
                place.is_typed = True
            case "add_id_match_guard", {"address": at} if at == id(value) and _can_hold(value):
                place.require(checks.Is(self._externs.operand(value)))
                place.is_typed = True
            case name, {} if name in _CONSTANTS:
                place.require(checks.Is(parse(_CONSTANTS[name])))
            case "add_not_none_guard", {}:
                place.require(checks.IsNot(parse("None")))
            case "add_equals_match_guard", {"value": expected}:
                return self._equals(place, expected)
            case "add_length_check_guard", {"length": length} if not _is_odd_set(value):
                place.require(checks.Len(parse(str(length))), self._externs.pin_type(place))
            case "add_dict_length_check_guard", {"length": n} if inherits(value, dict, "__len__"):
                place.require(checks.Len(parse(str(n))), self._externs.pin_type(place))
            case "add_dict_contains_guard", {"contains": wanted, "key": key}:
                return self._contains(place, wanted, key, dict, types.MappingProxyType)
            case "add_set_contains_guard", {"contains": wanted, "key": item}:
                return self._contains(place, wanted, item, set, frozenset)
            case "add_mapping_keys_guard", {} if _is_view_of_plain_keys(value):
                self._externs.pin_type(place)
                place.require(checks.Keys(tuple(map(self._externs.operand, value))), exact=False)
            case "add_no_hasattr_guard", {"name": name} if name.isidentifier():
                if look_up(place, name, self._externs) is not ABSENT:
                    place.require(checks.NoAttr((name,)), exact=False)
            case "add_dimension_marking_guard", {"expected": marked, "dependent": dependent} if (
                not marked and not dependent
            ):
                place.require(checks.NoAttr(("_has_dynamo_dim_marking",)), exact=False)
            case _:
                return False
        return True

    def _equals(self, place: Place, expected: Any) -> bool:
        """Dynamo compares with `==` under the outermost type, which is laxer than `equals`."""
        kind = type(expected)
        if is_singleton(expected) and _can_hold(expected):
            place.require(checks.Is(self._externs.operand(expected)))
        elif _is_data(expected):
            is_exact = kind in _ALIKE_IF_EQUAL or (kind is float and expected != 0)
            place.require(checks.Equals(self._externs.compared(expected)), is_exact)
        else:
            return False
        return True

    def _contains(self, place: Place, wanted: bool, item: Any, *bases: type) -> bool:
        is_plain = any(inherits(place.example, base, "__contains__") for base in bases)
        if not is_plain or not _is_data(item):
            return False
        check = checks.Contains if wanted else checks.Lacks
        place.require(check((self._externs.operand(item),)), self._externs.pin_type(place))
        return True


def is_singleton(value: Any) -> bool:
    """Whether nothing of its type but the value itself is equal to it."""
    return isinstance(value, _SINGLETONS) and inherits(value, object, "__eq__")


def _can_hold(value: Any) -> bool:
    """Whether `is` would keep nothing alive that Dynamo, which stores an address, lets die."""
    try:
        weakref.ref(value)
    except TypeError:
        return type(value) in _LASTING
    return True


def _is_data(value: Any) -> bool:
    """Whether all that is strictly equal to the value is also `==` to it."""
    kind = type(value)
    if kind in _COMPOSITES:
        return all(map(_is_data, value))
    if kind is float or kind is complex:
        return bool(value == value)
    return not isinstance(value, torch.Tensor) and kind.__hash__ is not None and not splitter(value)


def _is_odd_set(value: Any) -> bool:
    bases = [base for base in (set, frozenset) if issubclass(type(value), base)]
    return any(not inherits(value, base, "__len__") for base in bases)


def _is_view_of_plain_keys(value: Any) -> bool:
    return type(value) is types.MappingProxyType and all(map(is_literal, value))
