"""C back end, one check at a time. The peer is Dynamo's leaf for it.

Each side checks 32 arguments in one call. The figure is for one check, without the call.
"""

# ruff: noqa: E501 (a case reads best on one line)

import collections
import dataclasses
import enum
import json
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.guards import GuardManagerType

import guardgen
from benchmarks import dynamo
from benchmarks.specs import checks_for
from benchmarks.timing import Result, race

_COUNT = 32
_PLAIN = GuardManagerType.GUARD_MANAGER
Mode = enum.Enum("Mode", ["FAST"])
Config = dataclasses.make_dataclass("Config", ["rate", "name"], frozen=True)


class Case(NamedTuple):
    name: str
    make: Callable[[], Any]  # gives equal values, which need not be one object
    checks: str  # YAML, where `value` is an extern
    leaf: Callable[[Any, Any], Any] | None = None


def _leaf(name: str, *arguments: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda manager, value: getattr(manager, f"add_{name}_guard")(
        *(argument(value) for argument in arguments), [""], None
    )


def _lambda(test: Callable[[Any], bool]) -> Callable[[Any, Any], Any]:
    return _leaf("lambda", lambda value: test)


def _attribute(manager: Any, value: Any) -> None:
    manager.getattr_manager("a", "", None, _PLAIN).add_none_match_guard([""], None)


def _index(manager: Any, value: Any) -> None:
    manager.list_getitem_manager(0, "", None, _PLAIN).add_none_match_guard([""], None)


def _key(manager: Any, value: Any) -> None:
    dynamo.item(manager, "a", None).add_none_match_guard([""], None)


_EQUALS = _leaf("equals_match", lambda value: value)
_TENSOR = torch.zeros(8, 4)
CASES = [
    Case("`type`, builtin", list, "{type: list}", _leaf("type_match", lambda v: id(type(v)))),
    Case("`type`, held weakly", lambda: Config(1, 2), "{type: type(value)}", _leaf("type_match", lambda v: id(type(v)))),
    Case("`isinstance`", lambda: True, "{isinstance: int}", _lambda(lambda x: isinstance(x, int))),
    Case("`is`", lambda: _TENSOR, "{is: value}", _leaf("id_match", id)),
    Case("`is_not`", list, "{is_not: None}", _leaf("not_none")),
    Case("`equals`, int", lambda: int("1000"), "{equals: 1000}", _EQUALS),
    Case("`equals`, float", lambda: float("0.5"), "{equals: 0.5}", _EQUALS),
    Case("`equals`, str", lambda: "".join("gelu"), "{equals: gelu}", _EQUALS),
    Case("`equals`, tuple", lambda: tuple([3, 3]), "{equals: !py '(3, 3)'}", _EQUALS),  # noqa: C409
    Case("`equals`, list of 20", lambda: list(range(20)), "{equals: !py value}", _EQUALS),
    Case("`equals`, dict", lambda: {"a": 1, "b": 2}, "{equals: !py value}", _EQUALS),
    Case("`equals`, set", lambda: {"a", "b", "c"}, "{equals: !py value}", _EQUALS),
    Case("`equals`, slice", lambda: slice(1, 5), "{equals: !py value}", _EQUALS),
    Case("`equals`, torch.Size", lambda: _TENSOR.shape, "{equals: !py value}", _EQUALS),
    Case("`equals`, enum", lambda: Mode.FAST, "{equals: !py value}", _EQUALS),
    Case("`equals`, dataclass", lambda: Config(0.5, "a"), "{equals: !py value}", _EQUALS),
    Case("`equals`, NumPy scalar", lambda: np.float32(2), "{equals: !py value}", _EQUALS),
    Case("`in`", lambda: "c", "{in: [a, b, c]}", _lambda(lambda x: type(x) is str and x in {"a", "b", "c"})),
    Case("`len`", lambda: [1, 2], "{len: 2}", _leaf("length_check", len)),
    Case("`keys`", lambda: {"a": 1, "b": 2}, "{keys: [a, b]}", _leaf("mapping_keys", lambda v: v)),
    Case("`keys`, OrderedDict", lambda: collections.OrderedDict(a=1, b=2), "{keys: [a, b]}", _leaf("mapping_keys", lambda v: v)),
    Case("`no_attr`", types.SimpleNamespace, "{no_attr: [a]}", _leaf("no_hasattr", lambda v: "a")),
    Case("`contains`, dict", lambda: {"a": 1}, "{contains: [a]}", _leaf("dict_contains", bool, lambda v: "a")),
    Case("`lacks`, set", lambda: {"b"}, "{lacks: [a]}", _leaf("set_contains", lambda v: False, lambda v: "a")),
    Case("`truthy`", lambda: [1], "{truthy: true}", _lambda(lambda x: bool(x))),
    Case("`repr`", lambda: 12, "{repr: '12'}", _lambda(lambda x: repr(x) == "12")),
    Case("`each`", lambda: [1, 2, 3], "{each: {type: int}}", _lambda(lambda x: all(type(i) is int for i in x))),
    Case("`any_of`", lambda: 1, "{any_of: [{is: None}, {type: int}]}", _lambda(lambda x: x is None or type(x) is int)),
    Case("An attribute", lambda: types.SimpleNamespace(a=None), "{.a: {is: None}}", _attribute),
    Case("A list item", lambda: [None], "{'[0]': {is: None}}", _index),
    Case("A dict item", lambda: {"a": None}, "{'[\"a\"]': {is: None}}", _key),
    Case("`torch`", _TENSOR.clone, json.dumps(checks_for(_TENSOR)), dynamo.match_tensor),
    Case("`numpy`", _TENSOR.numpy, "{numpy: {dtype: float32, shape: [8, 4]}}", _lambda(lambda x: type(x) is np.ndarray and x.dtype == np.float32 and x.shape == (8, 4))),
    Case("`array`", _TENSOR.clone, "{array: {dtype: float32, shape: [8, 4]}}", _lambda(lambda x: str(x.dtype).rpartition(".")[2] == "float32" and x.shape == (8, 4))),
]  # fmt: skip


def _time(case: Case) -> Result:
    """Both sides are also timed with no check, and that is taken off."""
    value = case.make()
    call = {f"a{number}": case.make() for number in range(_COUNT)}
    signature = f"({', '.join(call)})"
    guards = "".join(f"      {name}: {case.checks}\n" for name in call)
    text = f"externs: [value]\nframes:\n  bare:\n    signature: {signature}\n"
    text += f"  f:\n    signature: {signature}\n    guards:\n{guards}"
    ours = guardgen.compile(guardgen.loads(text), "c", {"value": value})
    root, bare = RootGuardManager(), RootGuardManager()
    for name, argument in call.items():
        dynamo.item(bare, name, None)
        case.leaf(dynamo.item(root, name, None), value if "equals" in case.checks else argument)
    assert ours.f(**call) == 0 and root.check(call)
    names = {"f": ours.f, "bare": ours.bare, "root": root.check, "empty": bare.check}
    names |= {"call": call, "values": tuple(call.values())}
    statements = ["f(*values)", "bare(*values)", "root(call)", "empty(call)"]
    with_ours, without, with_peer, peer_without = race(statements, names, calls=_COUNT)
    return Result(case.name, max(with_ours - without, 1e-10), with_peer - peer_without)


def run() -> Iterator[Result]:
    return map(_time, CASES)
