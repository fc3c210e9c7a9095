"""Each check, with values that fail and pass it, the same check written by hand, and Dynamo's leaf."""

# ruff: noqa: E501 (a case reads best on one line)

import collections
import dataclasses
import enum
import json
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch._dynamo.guards import GuardManagerType

from benchmarks import dynamo
from benchmarks.specs import checks_for

Leaf = Callable[[Any, Any], Any]  # adds a check for this value to this manager
Mode = enum.Enum("Mode", ["FAST", "SLOW"])
Config = dataclasses.make_dataclass("Config", ["rate", "name"], frozen=True)


class Case(NamedTuple):
    name: str
    near_miss: Any
    make: Callable[[], Any]  # gives equal values, which need not be one object
    checks: str  # YAML, where `value` is one of those
    by_hand: str | None  # the same about `x`
    leaf: Leaf | None = None  # without one, Dynamo is given the hand-written check

    def written_by_hand(self, value: Any) -> Callable[[Any], Any]:
        names = {"value": value, "kind": type(value), "ndarray": np.ndarray, "f4": np.dtype("f4")}
        check: Callable[[Any], Any] = eval(f"lambda x: {self.by_hand}", names)
        return check


def _leaf(name: str, *arguments: Callable[[Any], Any]) -> Leaf:
    return lambda manager, value: getattr(manager, f"add_{name}_guard")(
        *(a(value) for a in arguments), [""], None
    )


def _none_at(accessor: str, key: Any) -> Leaf:
    return lambda manager, value: getattr(manager, f"{accessor}_manager")(
        key, "", None, GuardManagerType.GUARD_MANAGER
    ).add_none_match_guard([""], None)


_TENSOR = torch.zeros(8, 4)
_TYPE, _EQUALS, _KEYS = (
    _leaf("type_match", lambda v: id(type(v))),
    _leaf("equals_match", lambda v: v),
    _leaf("mapping_keys", lambda v: v),
)
_SNAPSHOT = "{equals: !py value}"
_PAIR = "type(x[0]) is int and x[0] == {} and type(x[1]) is int and x[1] == {}"
_KEYS_BY_HAND = "[*x] == ['a', 'b'] and [*map(type, x)] == [str, str]"

CASES = [
    Case("`type`, builtin", (), list, "{type: list}", "type(x) is list", _TYPE),
    Case("`type`, held weakly", (), lambda: Config(1, 2), "{type: type(value)}", "type(x) is kind", _TYPE),
    Case("`isinstance`", 1.0, lambda: True, "{isinstance: int}", "isinstance(x, int)"),
    Case("`is`, held weakly", _TENSOR.clone(), lambda: _TENSOR, "{is: value}", "x is value", _leaf("id_match", id)),
    Case("`is_not`", None, list, "{is_not: None}", "x is not None", _leaf("not_none")),
    Case("`equals`, int", 1001, lambda: int("1000"), "{equals: 1000}", "type(x) is int and x == 1000", _EQUALS),
    Case("`equals`, float", 0.25, lambda: float("0.5"), "{equals: 0.5}", "type(x) is float and x == 0.5", _EQUALS),
    Case("`equals`, str", "gelv", lambda: "".join("gelu"), "{equals: gelu}", "type(x) is str and x == 'gelu'", _EQUALS),
    Case("`equals`, tuple", (3, 4), lambda: (*[3, 3],), "{equals: !py '(3, 3)'}", "type(x) is tuple and len(x) == 2 and " + _PAIR.format(3, 3), _EQUALS),
    Case("`equals`, list of 20", [*range(19), 0], lambda: list(range(20)), _SNAPSHOT, "type(x) is list and {*map(type, x)} == {int} and x == value", _EQUALS),
    Case("`equals`, list of 200", [*range(1000, 1199), 0], lambda: list(range(1000, 1200)), _SNAPSHOT, "type(x) is list and {*map(type, x)} == {int} and x == value", _EQUALS),
    Case("`equals`, dict", {"a": 1, "b": 3}, lambda: {"a": 1, "b": 2}, _SNAPSHOT, f"type(x) is dict and {_KEYS_BY_HAND} and {{*map(type, x.values())}} == {{int}} and x == value", _EQUALS),
    Case("`equals`, set", {"a", "b", "d"}, lambda: {"a", "b", "c"}, _SNAPSHOT, "type(x) is set and {*map(type, x)} == {str} and x == value", _EQUALS),
    Case("`equals`, slice", slice(1, 6), lambda: slice(1, 5), _SNAPSHOT, "type(x) is slice and type(x.start) is type(x.stop) is int and x.step is None and x == value", _EQUALS),
    Case("`equals`, torch.Size", torch.Size([8, 5]), lambda: _TENSOR.shape, _SNAPSHOT, "type(x) is kind and len(x) == 2 and " + _PAIR.format(8, 4), _EQUALS),
    Case("`equals`, enum", Mode.SLOW, lambda: Mode.FAST, _SNAPSHOT, "x is value", _EQUALS),
    Case("`equals`, dataclass", Config(0.5, "b"), lambda: Config(0.5, "a"), _SNAPSHOT, "type(x) is kind and type(x.rate) is float and x.rate == 0.5 and type(x.name) is str and x.name == 'a'", _EQUALS),
    Case("`equals`, NumPy scalar", np.float32(3), lambda: np.float32(2), _SNAPSHOT, "type(x) is kind and x == value", _EQUALS),
    Case("`in`", "d", lambda: "c", "{in: [a, b, c]}", "type(x) is str and x in {'a', 'b', 'c'}"),
    Case("`len`", [1], lambda: [1, 2], "{len: 2}", "len(x) == 2", _leaf("length_check", len)),
    Case("`keys`", {"a": 1, "c": 2}, lambda: {"a": 1, "b": 2}, "{keys: [a, b]}", f"isinstance(x, dict) and {_KEYS_BY_HAND}", _KEYS),
    Case("`keys`, OrderedDict", collections.OrderedDict(a=1, c=2), lambda: collections.OrderedDict(a=1, b=2), "{keys: [a, b]}", f"isinstance(x, dict) and {_KEYS_BY_HAND}", _KEYS),
    Case("`no_attr`", types.SimpleNamespace(a=1), types.SimpleNamespace, "{no_attr: [a]}", "not hasattr(x, 'a')", _leaf("no_hasattr", lambda v: "a")),
    Case("`contains`, dict", {"b": 1}, lambda: {"a": 1}, "{contains: [a]}", "(type(x) is dict or not hasattr(x, '__next__')) and 'a' in x", _leaf("dict_contains", bool, lambda v: "a")),
    Case("`lacks`, set", {"a"}, lambda: {"b"}, "{lacks: [a]}", "not hasattr(x, '__next__') and 'a' not in x", _leaf("set_contains", lambda v: False, lambda v: "a")),
    Case("`truthy`", [], lambda: [1], "{truthy: true}", "True if x else False"),
    Case("`repr`", 13, lambda: 12, "{repr: '12'}", "repr(x) == '12'"),
    Case("`each`", [1, 2, None], lambda: [1, 2, 3], "{each: {type: int}}", "all(type(i) is int for i in x)"),
    Case("`each`, 300 items", [1] * 299 + [None], lambda: [1, 2, 3] * 100, "{each: {type: int}}", "all(type(i) is int for i in x)"),
    Case("`any_of`", 1.0, lambda: 1, "{any_of: [{is: None}, {type: int}]}", "x is None or type(x) is int"),
    Case("An attribute", types.SimpleNamespace(a=1), lambda: types.SimpleNamespace(a=None), "{.a: {is: None}}", "x.a is None", _none_at("getattr", "a")),
    Case("A list item", [1], lambda: [None], "{'[0]': {is: None}}", "type(x) is list and x[0] is None", _none_at("list_getitem", 0)),
    Case("A dict item", {"a": 1}, lambda: {"a": None}, "{'[\"a\"]': {is: None}}", "type(x) is dict and x['a'] is None", _none_at("dict_getitem", "a")),
    Case("`torch`", torch.zeros(8, 5), _TENSOR.clone, json.dumps(checks_for(_TENSOR)), None, dynamo.match_tensor),
    Case("`numpy`", np.zeros((8, 5), "f4"), _TENSOR.numpy, "{numpy: {dtype: float32, shape: [8, 4]}}", "type(x) is ndarray and x.dtype == f4 and x.shape == (8, 4)"),
    Case("`array`", torch.zeros(8, 5), _TENSOR.clone, "{array: {dtype: float32, shape: [8, 4]}}", "str(x.dtype).rpartition('.')[2] == 'float32' and x.shape == (8, 4)"),
]  # fmt: skip
