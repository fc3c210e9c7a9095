"""How a spec refers to a live value: as a literal, or by a name that is the same in every run."""

import builtins
import keyword
import os
import re
import types
from typing import Any

from guardgen.guards.plain import is_plain, literal_for
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.names import Names
from guardgen.plan.expand import BUILTIN_TYPES
from guardgen.spec.checks import Type
from guardgen.spec.expression import Expression
from guardgen.spec.model import RESERVED

LOCALS = "L"

_RESERVED = frozenset({*vars(builtins), *keyword.kwlist, LOCALS, *RESERVED})
_BUILTIN_TYPES = {id(getattr(builtins, name)): name for name in BUILTIN_TYPES}
_OF_THIS_RUN = re.compile(r"\d{9}|[0-9a-f]{8}_[0-9a-f]{4}_")  # an address or a UUID
_NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType)


def is_literal(value: Any) -> bool:
    """Whether a spec can write the value out, and it cannot change."""
    return is_plain(value) and literal_for(value) is not None


class Externs:
    """The names of one spec, and the values of those that are externs."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._by_id: dict[int, str] = {}
        self._names = Names(_RESERVED.__contains__)
        self._variables = {*os.environ.values(), *os.environb.values()}

    def fresh(self, hint: str) -> str:
        return self._names.fresh(hint)

    def name(self, value: Any, hint: str = "") -> str:
        if id(value) in _BUILTIN_TYPES:
            return _BUILTIN_TYPES[id(value)]
        if id(value) not in self._by_id:
            name = self._by_id[id(value)] = self.fresh(hint or _hint(value))
            self.values[name] = value
        return self._by_id[id(value)]

    def text(self, value: Any) -> str:
        if type(value) is slice and is_literal(bounds := (value.start, value.stop, value.step)):
            return f"slice{bounds}"
        is_of_this_run = type(value) is str and _OF_THIS_RUN.search(value)
        if is_literal(value) and not is_of_this_run:
            return repr(value)
        return self.name(value)

    def operand(self, value: Any) -> Expression:
        return parse(self.text(value))

    def compared(self, value: Any) -> Expression:
        """No literal has a variable's long value in it. This one is not a short one either."""
        items = value if type(value) is tuple else (value,)
        is_secret = any(type(item) in (str, bytes) and item in self._variables for item in items)
        return parse(self.name(value)) if is_secret else self.operand(value)

    def pin_type(self, place: Place) -> bool:
        """Hold a place to its example's type. Whether Dynamo does so too."""
        if not place.is_typed:
            place.require(Type(self.operand(type(place.example))), exact=False)
        return place.is_typed


def _hint(value: Any) -> str:
    kind = type(value)
    if kind is types.CodeType:
        return f"{value.co_name}_code"
    if issubclass(kind, types.ModuleType):
        return f"{object.__getattribute__(value, '__dict__').get('__name__', '')}_module"
    name = value.__name__ if issubclass(kind, _NAMED) else f"the_{kind.__name__}"
    return f"builtin_{name}" if name in _RESERVED else name
