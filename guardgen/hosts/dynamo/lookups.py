"""See through a `__getattribute__` written in Python, as the configs of Hugging Face models have.

Running it on every call would cost more than all of a model's other checks. So it is run once, on
stand-ins that add a check for everything it looks at. While those hold, it would take the same
path to the same stored value. It is given no globals and no real objects, so whatever else it
tries raises, and then the attribute is read in the ordinary way.
"""

from __future__ import annotations

import dis
import functools
import types
from collections.abc import Callable
from typing import Any, NoReturn

from guardgen.hosts.dynamo.accessors import Accessors
from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.members import ABSENT, class_member, is_changeable
from guardgen.spec import checks

_UNFOLLOWED = ("PUSH_EXC_INFO", "SETUP_", "STORE_GLOBAL", "STORE_DEREF", "DELETE_", "MATCH_")
"""How the instructions begin that could hide a refusal, keep state, or tell a stand-in's type."""


class _Opaque(Exception):
    """The lookup depends on something that no check covers."""


class _Absent(Exception):
    """The lookup ends in an AttributeError."""


def _refuse(*ignored: Any) -> NoReturn:
    raise _Opaque


def _stand_in(**operations: Callable[..., Any]) -> Any:
    """An object that refuses all but these operations, which are called without it."""
    refused = ("getattribute", "setattr", "bool", "eq", "ne", "hash", "iter", "repr", "format")
    allowed = {f"__{name}__": staticmethod(function) for name, function in operations.items()}
    return type("StandIn", (), {f"__{name}__": _refuse for name in refused} | allowed)()


def _with_method(name: str, method: Callable[..., Any]) -> Callable[[str], Any]:
    return lambda wanted: method if wanted == name else _refuse()


def look_up(owner: Place, name: str, externs: Externs) -> Place | None:
    """The place where the attribute is stored, or ABSENT. None if that cannot be told."""
    if type(class_member(type(owner.example), "__getattribute__")) is not types.FunctionType:
        return None
    lookup = _Lookup(owner, externs)
    try:
        return lookup.place_of(lookup.attribute(name))
    except _Absent:
        return None if lookup.member("__getattr__") else ABSENT
    except Exception:
        return None
    finally:
        vars(lookup).clear()  # the stand-ins' classes are in cycles, and must not hold the owner


class _Lookup:
    def __init__(self, owner: Place, externs: Externs) -> None:
        self._owner, self._externs = owner, externs
        self._reads = Accessors(externs, is_dynamo=False)
        self._mro = self._reads.class_field(self._reads.type_of(owner), "__mro__")
        self._mro.require(checks.Len(parse(str(len(self._mro.example)))), exact=False)
        self._self = _stand_in(getattribute=self.attribute)
        self._values: list[tuple[Any, Place]] = []

    def attribute(self, name: Any, start: int = 0) -> Any:
        """What `__getattribute__` gives, as the classes from `start` on define it."""
        name, reader = self._text(name), self.member("__getattribute__", start)
        if reader is None or reader.example is object.__getattribute__:
            return self._stored(name)
        return self._run(reader, name)

    def member(self, name: str, start: int = 0) -> Place | None:
        """What the first class from `start` on stores under the name. `object` is left out."""
        for index, base in list(enumerate(self._mro.example))[start:]:
            place = self._reads.stored_item(self._mro, tuple, index, base)
            if is_changeable(base):
                members = self._reads.class_field(place, "__dict__")
                if self._has(members, name):
                    return self._reads.stored_item(members, dict, name, vars(base)[name])
            elif name in vars(base) and (base is not object or name != "__getattribute__"):
                raise _Opaque
            else:
                place.require(checks.Is(self._externs.operand(base)), exact=False)
        return None

    def place_of(self, value: Any) -> Place:
        """Where a result came from. Any None will do for another, as each is held to be None."""
        places = [place for given, place in self._values if given is value]
        return places[-1]

    def _stored(self, name: str) -> Any:
        """What `object.__getattribute__` gives."""
        own = self._reads.instance_dict(self._owner)
        if name == "__dict__":
            return self._value(own)
        if member := self.member(name):
            self._externs.pin_type(member)
            kind = type(member.example)
            if kind is property:
                return self._run(member.step(".fget", member.example.fget, exact=False))
            if is_changeable(kind) or hasattr(kind, "__get__"):
                raise _Opaque
        if self._has(own, name):
            return self._item(own, name)
        if member is None:
            raise _Absent
        return self._value(member)

    def _run(self, function: Place, *arguments: str) -> Any:
        if type(function.example) is not types.FunctionType:
            raise _Opaque
        code, closure = function.example.__code__, function.example.__closure__
        if any(step.opname.startswith(_UNFOLLOWED) for step in dis.get_instructions(code)):
            raise _Opaque
        self._hold(self._reads.function_field(function, "__code__"))
        names = {"object": _stand_in(getattribute=_with_method("__getattribute__", self._plainly))}
        if code.co_freevars == ("__class__",):
            start = self._after_class_of(function)
            inherited = functools.partial(self.attribute, start=start)
            parent = _stand_in(getattribute=_with_method("__getattribute__", inherited))
            names["super"], closure = lambda: parent, (types.CellType(),)
            closure[0].cell_contents = _stand_in()
        elif code.co_freevars:
            raise _Opaque
        module = function.step(".__globals__", function.example.__globals__, exact=False)
        if any(self._has(module, name) for name in names if name in code.co_names):
            raise _Opaque
        copy = types.FunctionType(code, {"__builtins__": names}, closure=closure)
        return copy(self._self, *arguments)

    def _after_class_of(self, function: Place) -> int:
        """Where in the MRO the function's `super()` starts."""
        cells = self._reads.function_field(function, "__closure__")
        kind = cells.example[0].cell_contents
        index: int = self._mro.example.index(kind)
        self._hold(cells.step("[0].cell_contents", kind, exact=False))
        self._hold(self._reads.stored_item(self._mro, tuple, index, kind))
        return index + 1

    def _plainly(self, owner: Any, name: Any) -> Any:
        return self._stored(self._text(name)) if owner is self._self else _refuse()

    def _hold(self, place: Place) -> None:
        place.require(checks.Is(self._externs.operand(place.example)), exact=False)

    def _value(self, place: Place) -> Any:
        """None, or a stand-in that can be returned, used as a name, or looked into as a dict."""

        def get(key: Any, default: None = None) -> Any:
            return self._item(place, key) if self._has(place, key) else default

        value = None
        if place.example is None:
            self._hold(place)
        else:
            place.require(checks.IsNot(parse("None")), exact=False)
            value = _stand_in(
                contains=functools.partial(self._has, place),
                getitem=functools.partial(self._item, place),
                getattribute=_with_method("get", get),
            )
        self._values.append((value, place))
        return value

    def _text(self, name: Any) -> str:
        if type(name) is str:
            return name
        place = self.place_of(name)
        if type(place.example) is not str:
            raise _Opaque
        place.require(checks.Equals(self._externs.operand(place.example)), exact=False)
        return place.example

    def _has(self, mapping: Place, key: Any) -> bool:
        is_class_dict = mapping.source.endswith(".__dict__") and mapping.is_typed
        if type(mapping.example) is not dict and not is_class_dict:
            raise _Opaque
        self._externs.pin_type(mapping)
        key = self._text(key)
        check = checks.Contains if key in mapping.example else checks.Lacks
        mapping.require(check((self._externs.operand(key),)), exact=False)
        return check is checks.Contains

    def _item(self, mapping: Place, key: Any) -> Any:
        if not self._has(mapping, key):
            raise _Opaque
        key = self._text(key)
        return self._value(self._reads.stored_item(mapping, dict, key, mapping.example[key]))
