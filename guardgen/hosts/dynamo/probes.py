"""On a torch newer than we know, find out which of its guards still mean what we take them to.

A probe adds one kind of guard for each of its values in turn. The tree and its translation then
both judge every value, and the translation must not be sure of anything that the tree denies.
"""

import collections
import math
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo import guards
from torch._dynamo.guards import GuardManagerType

from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo import recording
from guardgen.hosts.dynamo.translate import translate

_DEBUG = (["probe"], None)
_BY_POSITION = "by position"  # a dict with this key has its items taken by their index


class Probe(NamedTuple):
    """`add(manager, value)` guards the value with the leaf or through the accessor of this name."""

    name: str
    add: Callable[[Any, Any], object]
    values: Sequence[Any]


def distrusted() -> frozenset[str]:
    """The names whose probes fail. The hooks that record a tree must be in place."""
    with torch.inference_mode(False), torch._C.DisableTorchFunction():
        return frozenset(probe.name for probe in probes() if not _passes(probe))


def _passes(probe: Probe) -> bool:
    try:
        return all(_agrees(probe, example) for example in probe.values)
    except Exception:
        return False


def _agrees(probe: Probe, example: Any) -> bool:
    root = RootGuardManager()
    with recording.recordings() as recordings:
        recordings.append(recording.Recording(root, {"x": example}, {}))
        probe.add(_below(root, "framelocals_manager", example, key=("x", 0)), example)
    if not root.check({"x": example}):
        return True  # Dynamo makes no such guard
    spec, externs, _ = translate(recordings[0], "probe")
    frames = [Evaluator(frame, Operands(spec, externs)) for frame in spec.frames]
    for value in probe.values:
        holds, is_possible = (frame({"x": value}) == 0 for frame in frames)
        if not holds <= root.check({"x": value}) <= is_possible:
            return False
    return True


def _below(manager: Any, accessor: str, example: Any, **where: Any) -> Any:
    is_by_position = isinstance(example, dict) and dict.__contains__(example, _BY_POSITION)
    kind = GuardManagerType["DICT_GUARD_MANAGER" if is_by_position else "GUARD_MANAGER"]
    follow = getattr(manager, accessor)
    return follow(**where, source="", example_value=example, guard_manager_enum=kind)


def _leaf(name: str, arguments: Callable[[Any], Sequence[Any]], values: Sequence[Any]) -> Probe:
    return Probe(name, lambda manager, x: getattr(manager, name)(*arguments(x), *_DEBUG), values)


def _always(*arguments: Any) -> Callable[[Any], Sequence[Any]]:
    return lambda value: arguments


def _accessor(name: str, read: Callable[[Any], Any], values: Sequence[Any], **where: Any) -> Probe:
    def add(manager: Any, value: Any) -> None:
        found = read(value)
        below = _below(manager, name, found, **where)
        if type(found) in (int, str):
            below.add_equals_match_guard(found, *_DEBUG)
        else:
            below.add_type_match_guard(id(type(found)), *_DEBUG)

    return Probe(name, add, values)


def _relation(name: str, install: Callable[..., object], values: Sequence[Any]) -> Probe:
    def add(manager: Any, pair: Any) -> None:
        install(*(_below(manager, "tuple_getitem_manager", pair[i], key=i) for i in range(2)))

    return Probe(name, add, values)


def _lying(base: type, *items: Any) -> list[Any]:
    """Containers of the base, and of a subclass whose methods deny what they hold."""
    lies = {"__len__": lambda _: 1, "__contains__": lambda *_: False, "__getitem__": lambda *_: 7}
    liar = type("Liar", (base,), lies)
    return [kind(each) for kind in (base, liar) for each in items]


def _add_tensor_match(manager: Any, tensor: Any) -> None:
    sizes, strides = list(tensor.size()), list(tensor.stride())
    keys = torch._C._dispatch_keys(tensor)
    manager.add_tensor_match_guard(tensor, sizes, strides, "x", *_DEBUG, type(tensor), keys)


def _tensors() -> list[Any]:
    def made(*shape: int) -> Any:
        return torch.zeros(shape, device="cpu", dtype=torch.float32)

    plain = [made(2, 4), made(3, 4), made(1, 4), made(4, 1).t(), made(4, 2).t(), made(0, 4)]
    plain += [made(9)[1:].view(2, 4), made(2, 4).double(), made(2, 4).requires_grad_()]
    plain += [made(2, 4).requires_grad_() * 2, made(2, 4).add_(1), made(2, 4)._lazy_clone()]
    return [*plain, torch.nn.Parameter(made(2, 4))]


def _marked(**marks: Any) -> Any:
    tensor = torch.zeros(2, device="cpu")
    vars(tensor).update(marks)
    return tensor


def probes() -> Iterator[Probe]:
    scalars = [None, True, False, 0, 1, 0.0, -0.0, 1.0, math.inf, "a", b"a", 0j, -0j]
    composites = [(1,), (1.0,), (0.0,), (-0.0,), [1], {1}, torch.Size([1]), torch.float32]
    boxes = [types.SimpleNamespace(**fields) for fields in ({}, {"a": 1}, {"a": 2}, {"a": None})]
    dicts = _lying(dict, {"a": 1}, {"a": 2, "b": 1}, {"b": 1, "a": 1})
    sets, lists, tuples = (_lying(base, [1], [2, 1]) for base in (set, list, tuple))
    functions = [lambda a=1, *, b=1: dicts, lambda a=2, *, b=2: sets]

    for name in ("none_match", "true_match", "false_match", "not_none"):
        yield _leaf(f"add_{name}_guard", _always(), scalars[:5])
    yield _leaf("add_type_match_guard", lambda x: [id(type(x))], [1, True, *dicts])
    yield _leaf("add_id_match_guard", lambda x: [id(x)], [int, float, *functions])
    yield _leaf("add_equals_match_guard", lambda x: [x], [*scalars, *composites])
    yield _leaf("add_length_check_guard", lambda x: [len(x)], [*sets, *lists, *tuples, "a"])
    yield _leaf("add_dict_length_check_guard", lambda x: [dict.__len__(x)], dicts)
    yield _leaf("add_no_hasattr_guard", _always("a"), boxes)
    yield _leaf("add_mapping_keys_guard", lambda x: [x], [*map(types.MappingProxyType, dicts[:3])])
    for kind, key, values in (("dict", "b", dicts), ("set", 2, sets)):
        yield _leaf(f"add_{kind}_contains_guard", _always(True, key), values)
        yield _leaf(f"add_{kind}_contains_guard", _always(False, key), values)
    yield Probe("add_tensor_match_guard", _add_tensor_match, _tensors())
    marks: list[dict[str, Any]] = [
        {},
        {"_mark": {0}},
        {"_mark": {0}, "_has_dynamo_dim_marking": True},
    ]
    marked = [_marked(**each) for each in marks]
    yield _leaf("add_dimension_marking_guard", _always({}, ["_mark"], {}), marked)

    for name in ("getattr_manager", "generic_getattr_manager"):
        yield _accessor(name, lambda x: x.a, boxes[1:], attr="a")
    yield _accessor("get_generic_dict_manager", vars, boxes)
    yield _accessor("getitem_manager", lambda x: x[0], [*lists, *tuples], key=0)
    yield _accessor("dict_getitem_manager", lambda x: dict.__getitem__(x, "a"), dicts, key="a")
    yield _accessor("list_getitem_manager", lambda x: list.__getitem__(x, 0), lists, key=0)
    yield _accessor("tuple_getitem_manager", lambda x: tuple.__getitem__(x, 0), tuples, key=0)
    yield _accessor("set_getitem_manager", lambda x: next(iter(x)), [{1}, {2}], index=0)
    yield _accessor("type_manager", type, [1, *boxes])
    yield _accessor("type_mro_manager", lambda x: x.__mro__, [int, bool])
    yield _accessor("code_manager", lambda x: x.__code__, functions)
    yield _accessor("closure_manager", lambda x: x.__closure__, functions)
    yield _accessor("func_defaults_manager", lambda x: x.__defaults__, functions)
    yield _accessor("func_kwdefaults_manager", lambda x: x.__kwdefaults__, functions)
    yield _accessor("weakref_call_manager", lambda x: x(), [*map(weakref.ref, (int, functions[0]))])
    tensors = _tensors()[:5]
    yield _accessor("tensor_property_size_manager", lambda x: x.size(0), tensors, idx=0)
    yield _accessor("tensor_property_stride_manager", lambda x: x.stride(0), tensors, idx=0)

    orders = [{_BY_POSITION: 1, "a": 2}, {"a": 2, _BY_POSITION: 1}, {_BY_POSITION: 2, "a": 1}]
    orders += [*map(collections.OrderedDict, [*orders, orders[0]])]
    orders[-1].move_to_end(_BY_POSITION)  # type: ignore[attr-defined]
    yield _accessor("get_key_manager", lambda x: next(iter(dict.keys(x))), orders, index=0)
    yield _accessor("get_value_manager", lambda x: next(iter(dict.values(x))), orders, index=0)

    one, other = tensors[:2]
    pairs = [(one, one), (one, other), (one, one.view(2, 4))]
    yield _relation(
        "install_object_aliasing_guard",
        lambda *both: guards.install_object_aliasing_guard(*both, *_DEBUG),
        pairs,
    )
    yield _relation(
        "install_no_tensor_aliasing_guard",
        lambda *both: guards.install_no_tensor_aliasing_guard([*both], ["a", "b"], *_DEBUG),
        pairs,
    )
