"""From each of Dynamo's accessors to a source.

Most accessors go behind Python's back, and ignore what a subclass overrides. Where the example's
type overrides nothing, the plain spelling means the same for as long as the type is that one.
"""

import collections
import itertools
import keyword
import types
import weakref
from typing import Any

import torch
from torch._dynamo.utils import tuple_iterator_getitem

from guardgen.hosts.dynamo.externs import Externs, is_literal
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.hosts.dynamo.recording import Call, Manager
from guardgen.hosts.report import Untranslatable
from guardgen.members import ABSENT, class_member, inherits, reads_plainly
from guardgen.spec import checks

_FUNCTION_FIELDS = {
    "code_manager": "__code__",
    "closure_manager": "__closure__",
    "func_defaults_manager": "__defaults__",
    "func_kwdefaults_manager": "__kwdefaults__",
}


class Accessors:
    def __init__(self, externs: Externs, *, is_dynamo: bool = True) -> None:
        """Reads that are not Dynamo's own are never exact."""
        self._externs, self._is_dynamo = externs, is_dynamo

    def _pin(self, place: Place) -> bool:
        return self._externs.pin_type(place) and self._is_dynamo

    def follow(self, parent: Place, accessor: Call) -> Place:
        given = accessor.kwargs
        example = given["example_value"]
        match accessor.name:
            case "framelocals_manager":
                return parent.step(f"[{given['key'][0]!r}]", example)
            case "getattr_manager":
                return self._attribute(parent, given["attr"], example)
            case "generic_getattr_manager":
                return parent.through(f"object.__getattribute__($, {given['attr']!r})", example)
            case "get_generic_dict_manager":
                return self.instance_dict(parent)
            case "getitem_manager":
                return parent.step(f"[{self._externs.text(given['key'])}]", example)
            case "dict_getitem_manager":
                return self.stored_item(parent, dict, given["key"], example)
            case "list_getitem_manager":
                return self.stored_item(parent, list, given["key"], example)
            case "tuple_getitem_manager":
                return self.stored_item(parent, tuple, given["key"], example)
            case "set_getitem_manager":
                return parent.through(f"list($)[{given['index']}]", example)
            case "tuple_iterator_getitem_manager":
                read = self._externs.name(tuple_iterator_getitem)
                return parent.through(f"{read}($, {given['index']})", example, self._pin(parent))
            case "get_key_manager":
                return self._keys(parent).step(f"[{given['index']}]", example)
            case "get_value_manager":
                return self._value_at(parent, given["index"], example)
            case "type_manager":
                return self.type_of(parent)
            case "type_dict_manager":
                return self.class_field(parent, "__dict__")
            case "type_mro_manager":
                return self.class_field(parent, "__mro__")
            case name if name in _FUNCTION_FIELDS:
                return self.function_field(parent, _FUNCTION_FIELDS[name])
            case "grad_manager":
                return self._tensor_member(parent, "grad", "", example)
            case "tensor_property_size_manager":
                return self._tensor_member(parent, "size", f"({given['idx']})", example)
            case "tensor_property_stride_manager":
                return self._tensor_member(parent, "stride", f"({given['idx']})", example)
            case "tensor_property_storage_offset_manager":
                return self._tensor_member(parent, "storage_offset", "()", example)
            case "indexed_manager":
                return parent.through(f"({given['idx']}, $)", example)
            case "weakref_call_manager":
                return self._referent(parent, example)
            case "global_weakref_manager":
                name = given["global_name"]
                reference = self.stored_item(parent, dict, name, parent.example[name])
                return self._referent(reference, example)
            case "call_function_no_args_manager":
                return parent.step("()", example, exact=False)
            case "lambda_manager":
                read = self._externs.name(given["python_lambda"], "read")
                return parent.through(f"{read}($)", example, exact=False)
        raise Untranslatable(f"guardgen does not know Dynamo's {accessor.name}")

    def _attribute(self, parent: Place, name: str, example: Any) -> Place:
        if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
            return parent.step(f".{name}", example)
        return parent.through(f"getattr($, {name!r})", example)

    def instance_dict(self, parent: Place) -> Place:
        owner = parent.example
        member = class_member(type(owner), "__dict__")
        is_native = type(member) in (types.GetSetDescriptorType, types.MemberDescriptorType)
        if not is_native or issubclass(type(owner), type):
            raise Untranslatable(f"{type(owner).__name__} has a `__dict__` of its own making")
        example, exact = object.__getattribute__(owner, "__dict__"), self._pin(parent)
        if reads_plainly(owner):
            place = parent.step(".__dict__", example, exact)
        else:
            place = parent.through("object.__getattribute__($, '__dict__')", example, exact)
        place.is_typed |= type(example) is dict
        return place

    def type_of(self, parent: Place) -> Place:
        owner = parent.example
        if reads_plainly(owner) and inherits(owner, object, "__class__"):
            return parent.step(".__class__", type(owner), self._pin(parent))
        return parent.through("type($)", type(owner))

    def class_field(self, parent: Place, name: str) -> Place:
        """A class's `__mro__`, or a view of the dict that Dynamo reads."""
        field = vars(type)[name]
        example, exact = field.__get__(parent.example), self._pin(parent)
        if reads_plainly(parent.example) and inherits(parent.example, type, name):
            place = parent.step(f".{name}", example, exact)
        else:
            place = parent.through(f"type.__dict__[{name!r}].__get__($)", example, exact)
        place.is_typed = True
        return place

    def function_field(self, parent: Place, name: str) -> Place:
        """Dynamo takes any function or method here, and a method passes the read on."""
        function = parent
        self._pin(function)
        if type(function.example) is not types.FunctionType:
            function = function.step(".__func__", function.example.__func__, exact=False)
            self._pin(function)
        place = function.step(f".{name}", getattr(function.example, name), self._is_dynamo)
        if name != "__code__":
            place.require(checks.IsNot(parse("None")), exact=False)
        place.is_typed |= type(place.example) in (tuple, dict)
        return place

    def stored_item(self, parent: Place, base: type, key: Any, example: Any) -> Place:
        container, exact, subscript = parent.example, self._pin(parent), self._externs.text(key)
        if type(container) is types.MappingProxyType or inherits(container, base, "__getitem__"):
            return parent.step(f"[{subscript}]", example, exact)
        if base is dict and class_member(type(container), "__missing__") is not ABSENT:
            return parent.through(f"dict(dict.items($))[{subscript}]", example, exact)
        return parent.through(f"{base.__name__}.__getitem__($, {subscript})", example, exact)

    def fix_positions(self, place: Place, manager: Manager) -> None:
        """What Dynamo asks of a dict whose items it takes by position."""
        mapping = place.example
        if type(mapping) is types.MappingProxyType:
            raise Untranslatable("it guards the order of a class's members")
        place.require(checks.Type(self._externs.operand(type(mapping))))
        place.is_typed = True
        size = checks.Len(parse(str(dict.__len__(mapping))))
        if inherits(mapping, dict, "__len__"):
            place.require(size)
        else:
            self._keys(place).require(size)
        if not dict.__len__(mapping) and (manager.leaves or manager.children):
            place.is_exact = False  # Dynamo looks no further

    def fix_key(self, place: Place, manager: Manager) -> bool:
        """Whether the manager only compares a key of the dict, which `keys` now does instead."""
        is_comparison = [leaf.name for leaf in manager.leaves] == ["add_equals_match_guard"]
        if manager.accessor.name != "get_key_manager" or manager.children or manager.relations:
            return False
        if not is_comparison or not _has_plain_keys(place.example):
            return False
        self._by_key(place, manager.accessor.kwargs["index"], exact=True)
        return True

    def _value_at(self, parent: Place, index: int, example: Any) -> Place:
        """Numbers as keys, such as the ids of hooks, differ among objects that share an entry."""
        is_named = all(type(key) is str for key in dict.keys(parent.example))
        if _has_plain_keys(parent.example) and (is_named or _has_keys_check(parent)):
            return self._by_key(parent, index, exact=False)
        return parent.through(f"list(dict.values($))[{index}]", example)

    def _by_key(self, parent: Place, index: int, exact: bool) -> Place:
        if not _has_keys_check(parent):
            keys = map(self._externs.operand, dict.keys(parent.example))
            parent.require(checks.Keys(tuple(keys)), exact=False)
        key, value = next(itertools.islice(dict.items(parent.example), index, None))
        return parent.step(f"[{self._externs.text(key)}]", value, exact)

    def _keys(self, parent: Place) -> Place:
        place = parent.through("list(dict.keys($))", list(dict.keys(parent.example)))
        place.is_typed = True
        return place

    def _tensor_member(self, parent: Place, name: str, arguments: str, example: Any) -> Place:
        tensor = parent.example
        if not (reads_plainly(tensor) and inherits(tensor, torch._C.TensorBase, name)):
            raise Untranslatable(f"{type(tensor).__name__} overrides `{name}`")
        return parent.step(f".{name}{arguments}", example, self._pin(parent))

    def _referent(self, parent: Place, example: Any) -> Place:
        exact = self._pin(parent)
        if inherits(parent.example, weakref.ref, "__call__"):
            return parent.step("()", example, exact)
        return parent.through(f"{self._externs.name(weakref.ref)}.__call__($)", example, exact)


def _has_keys_check(place: Place) -> bool:
    return any(isinstance(check, checks.Keys) for check in place.checks)


def _has_plain_keys(mapping: Any) -> bool:
    """Whether a dict's positions can be stated as `keys`, and its values be read by key.

    An OrderedDict keeps an order of its own, beside the one that Dynamo sees.
    """
    is_in_order = inherits(mapping, dict, "__iter__") or (
        inherits(mapping, collections.OrderedDict, "__iter__") and dict.__len__(mapping) < 2
    )
    is_plain = is_in_order and inherits(mapping, dict, "__getitem__")
    return is_plain and all(map(is_literal, dict.keys(mapping)))
