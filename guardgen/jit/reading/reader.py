"""Goes through a code object's steps with live values, runs none of it, and notes what it reads."""

import contextlib
import importlib.util
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from guardgen.jit.reading import facts, storage
from guardgen.jit.reading.bytecode import Step
from guardgen.jit.reading.facts import ANY, ESCAPED, NAME, SIGNAL, UNKNOWN, Fact
from guardgen.jit.reading.origins import can_be_patched
from guardgen.jit.reading.program import program_of
from guardgen.jit.reading.texts import Pattern, combined, fields_in, joined
from guardgen.members import ABSENT

NATIVE_CALLABLES = (BuiltinFunctionType, MethodWrapperType)

_INERT = frozenset(map(id, (type(None), bool, int, float, str, bytes, slice, Pattern)))
_BINDING = (FunctionType, MethodDescriptorType, WrapperDescriptorType, storage.MEMOISED)
_SURVEYS = ("__reduce_ex__", "__reduce__", "__getstate__", "__dir__")
_UNKNOWNS = itertools.repeat(UNKNOWN)


class Reader:
    """A method that is named after a step takes that step's data first, and then its inputs.

    A value that is known is tracked through attributes, items, variables and arguments. Wherever
    that stops, it escapes.
    """

    def __init__(
        self,
        note: Callable[[Fact], object],
        members: storage.Members,
        code: CodeType,
        namespace: dict[str, Any],
        builtins: dict[str, Any],
    ) -> None:
        self.note, self.code, self.program = note, code, program_of(code)
        self.members, self.member = members, members.of
        self.namespace, self.builtins = namespace, builtins
        self.owner = id(code)  # under which the globals and cells that are read are noted
        self.registers: dict[int, Any] = {}

    def run(self, steps: Iterable[Step]) -> None:
        registers = self.registers
        for op, out, inputs, data in steps:
            registers[out] = getattr(self, op)(data, *map(registers.get, inputs, _UNKNOWNS))

    # What reading and watching do differently

    def call(self, keywords: Sequence[str] | None, callee: Any, *arguments: Any) -> Any:
        raise NotImplementedError

    def guess(self, fact: Fact) -> None:
        """Note what may be so, for want of a value that a watch would know."""
        self.note(fact)

    def test_class(self, value: Any, kind: Any) -> None:
        """`isinstance` or `issubclass` is asked."""

    def relies_on(self, source: str) -> bool:
        """Whether this text, which is given to `eval`, is all that can be."""
        return True

    def fetch(self, holder: Any, key: Any, value: Any) -> Any:
        """The value, which was just read from a dict or a slot, as far as it may be relied on."""
        return UNKNOWN if value is ABSENT else value

    def write(self, holder: Any, key: Any) -> None:
        """A dict's item or an object's slot is about to be set."""

    def touch(self, container: Any, is_change: bool = False) -> None:
        """All of a container is about to be read, or it is about to be changed."""

    # The steps

    def constant(self, value: Any) -> Any:
        for each in value if type(value) is tuple else [value]:
            self._mention_fields(each)
        return value

    def _mention_fields(self, text: Any) -> None:
        """It may be a format, which reads attributes wherever it is filled in."""
        if type(text) is str and "{" in text:
            for name in fields_in(text):
                self.mention(name)

    def escape(self, _: Any, value: Any) -> None:
        kind = type(value)
        if id(kind) in _INERT or value is UNKNOWN:
            return
        self.note((id(value), ESCAPED, None))
        if kind is MethodType:
            self.call(None, value)
        elif kind is super or kind in NATIVE_CALLABLES:
            if not issubclass(type(value.__self__), ModuleType):
                self.escape(None, value.__self__)
        elif issubclass(kind, storage.BUILT_IN_CONTAINERS):
            self.touch(value)

    def escape_all(self, values: Iterable[Any]) -> Any:
        for value in values:
            self.escape(None, value)
        return UNKNOWN

    def read_global(self, name: str) -> Any:
        self.note((self.owner, facts.GLOBAL, name))
        found = self.fetch(self.namespace, name, self.namespace.get(name, ABSENT))
        return found if name in self.namespace else self.builtins.get(name, UNKNOWN)

    def reread(self, name: str, owner: Any = None) -> Any:
        """What the code has itself stored on every way here. It is no state, unless a hook ran."""
        is_stored = owner is None or (
            owner is not UNKNOWN and self._holder(owner, name) is not None
        )
        return UNKNOWN if is_stored else self.attribute(name, owner)

    def attribute(self, name: str, owner: Any) -> Any:
        kind = type(owner)
        if name in _SURVEYS or (
            name == "__dict__" and (owner is UNKNOWN or issubclass(kind, type))
        ):
            self.guess((id(owner), facts.PATTERN, "*"))
        elif name == "__getattribute__" and owner is UNKNOWN:
            self.guess((ANY, facts.PATTERN, "*"))
        elif name in ("f_globals", "__globals__"):
            self.escape(None, self.namespace)
        elif name in ("format", "format_map"):
            self._mention_fields(owner)
        if owner is UNKNOWN or kind is Pattern:
            self.mention(name, is_probe=self.program.probes)
            return UNKNOWN
        if kind is super:
            return self._inherited(name, owner)
        if kind is MethodType and name not in ("__func__", "__self__"):
            return self.attribute(name, owner.__func__)
        if id(kind) not in _INERT:
            self.note((id(owner), NAME, name))
            self.note((id(kind), NAME, name))
        hook = self.member(kind, "__getattribute__")
        if type(hook) is FunctionType:
            self.call_member("__getattribute__", owner, name)
            return self.escape_all([self.stored_attribute(name, owner)])
        return self.stored_attribute(name, owner)

    def stored_attribute(self, name: str, owner: Any, falls_back: bool = True) -> Any:
        """As `object.__getattribute__` finds it, or else the class's `__getattr__`."""
        kind = type(owner)
        member, own = self.member(kind, name), storage.own_attributes(owner, self.member)
        is_overridable = member is ABSENT or self.member(type(member), "__set__") is ABSENT
        if own is not None and is_overridable:
            found = self.fetch(own, name, own.get(name, ABSENT))
            if name in own and not issubclass(kind, ModuleType):
                return found
            if name in own:
                self.note((ANY, SIGNAL, name))
                return found
        self.note((ANY, SIGNAL, name))
        if name == "__class__" and type(member) is GetSetDescriptorType:
            return kind
        if name == "__module__" and issubclass(kind, type):  # often a key of `sys.modules`
            if not can_be_patched(owner):
                return owner.__module__
            return self.fetch(owner, name, vars(owner).get(name, ABSENT))
        if name == "__dict__" and own is not None:
            return own
        held = self.member(owner, name) if issubclass(kind, type) and is_overridable else ABSENT
        if held is not ABSENT:
            return self._bound(self._class_data(owner, name, held), ABSENT, owner)
        if member is not ABSENT:
            return self._bound(self._class_data(kind, name, member), owner, kind)
        for table in storage.tables_of(owner, own or {}).values():
            if name in table:
                self.note((id(kind), NAME, "__getattr__"))
                return self.fetch(table, name, table[name])
        if falls_back and self.member(kind, "__getattr__") is not ABSENT:
            self.call_member("__getattr__", owner, name)
        elif own is None and not issubclass(kind, type):  # a proxy, perhaps
            self.mention(name)
        return UNKNOWN

    def _class_data(self, kind: type, name: str, member: Any) -> Any:
        if type(member) in _BINDING or not can_be_patched(kind):
            return member
        for base in kind.__mro__:  # no rule reaches a class that the call made, only its bases
            self.note((id(base), NAME, name))
            if name in vars(base):
                break
        return self.fetch(base, name, member)

    def _bound(self, member: Any, owner: Any, kind: type) -> Any:
        """What a class's member gives for this instance, or with ABSENT for the class."""
        sort = type(member)
        if sort is staticmethod or sort is classmethod:
            return member.__func__ if sort is staticmethod else MethodType(member.__func__, kind)
        if self.member(sort, "__get__") is ABSENT or (owner is ABSENT and sort in _BINDING):
            return member
        with contextlib.suppress(AttributeError, TypeError):
            if sort in _BINDING:
                return member.__get__(owner, kind) if owner is not None else UNKNOWN
            if sort is MemberDescriptorType and owner is not ABSENT:
                value = member.__get__(owner)
                return (
                    value if issubclass(kind, type) else self.fetch(owner, member.__name__, value)
                )
        if sort is property and owner is not ABSENT:
            self.call((), member.fget, owner)
        elif sort is not GetSetDescriptorType and sort is not MemberDescriptorType:
            self.escape_all([member, kind if owner is ABSENT else owner])
        return UNKNOWN

    def _inherited(self, name: str, parent: Any) -> Any:
        owner, kind = parent.__self__, parent.__self_class__
        self.note((id(kind), facts.INHERITED, name))
        for base in kind.__mro__[kind.__mro__.index(parent.__thisclass__) + 1 :]:
            if name in vars(base):
                return self._bound(vars(base)[name], ABSENT if owner is kind else owner, kind)
        return UNKNOWN

    def mention(self, name: str, is_probe: bool = False) -> None:
        """An attribute of a value that is not known."""
        self.note((ANY, NAME, name))
        self.note((ANY, SIGNAL, name))
        if is_probe:
            self.note((ANY, facts.PROBE, name))

    def call_member(self, name: str, owner: Any, *arguments: Any) -> Any:
        """A special method, which Python looks for in the class alone."""
        member = self.member(type(owner), name)
        self.note((id(type(owner)), NAME, name))
        if type(member) is FunctionType:
            return self.call((), member, owner, *arguments)
        return self.escape_all([member, owner, *arguments])

    def store_attribute(self, name: str, owner: Any) -> None:
        if owner is UNKNOWN:
            self.write(UNKNOWN, name)
        elif (holder := self._holder(owner, name)) is not None:
            self.write(holder, name)
            if issubclass(type(owner), type):
                self.members.clear()
        elif type(member := self.member(type(owner), name)) is property:
            self.note((id(type(owner)), NAME, name))
            self.call((), member.fset, owner, UNKNOWN)
        else:
            self.note((id(type(owner)), NAME, name))
            self.escape(None, member)
            self.call_member("__setattr__", owner, name, UNKNOWN)

    def _holder(self, owner: Any, name: str, is_direct: bool = False) -> Any:
        """What an assignment to the attribute goes straight into, if no code comes between."""
        kind = type(owner)
        member, hook = self.member(kind, name), self.member(kind, "__setattr__")
        is_of_torch = getattr(hook, "__module__", None) == "torch.nn.modules.module"
        if type(hook) is FunctionType and not is_of_torch and not is_direct:
            return None
        if type(member) is MemberDescriptorType or issubclass(kind, type):
            return owner
        own = storage.own_attributes(owner, self.member)
        if own is None or self.member(type(member), "__set__") is not ABSENT:
            return None
        return next((t for t in storage.tables_of(owner, own).values() if name in t), own)

    def store_global(self, name: str) -> None:
        self.write(self.namespace, name)

    def store_cell(self, name: str) -> None:
        self.write(UNKNOWN, name)

    def item(self, _: Any, container: Any, key: Any) -> Any:
        kind = type(container)
        if self.is_keyed(container, key):
            self.note((id(container), facts.KEY, key))
            if kind is type(os.environ):
                return UNKNOWN
            return self.fetch(container, key, dict.get(container, key, ABSENT))
        if (kind is list or kind is tuple) and type(key) is int:
            self.note((id(container), facts.KEY, key))
            self.fetch(container, (facts.LENGTH,), size := len(container))
            is_there = -size <= key < size
            return self.fetch(container, key % size, container[key]) if is_there else UNKNOWN
        if container is self.namespace and type(key) is Pattern:
            self.guess((id(container), facts.PATTERN, key.text))
        elif kind is type(os.environ):
            self.guess((id(container), ESCAPED, None))
        elif storage.is_tensor(container):
            self.call_member("__getitem__", container, key)
            return container  # a stand-in, whose elements are read if those of the part are
        else:
            self.call_member("__getitem__", container, key)
        return UNKNOWN

    def is_keyed(self, container: Any, key: Any) -> bool:
        is_mapping = storage.is_plain_dict(container) or type(container) is type(os.environ)
        return is_mapping and storage.is_key(key)

    def contains(self, _: Any, key: Any, container: Any) -> Any:
        if self.is_keyed(container, key) or (
            type(container) in (set, frozenset) and storage.is_key(key)
        ):
            self.note((id(container), facts.HAS, key))
            self.fetch(container, (facts.HAS, key), key in container)
        elif type(container) is type(os.environ):
            self.guess((id(container), ESCAPED, None))
        else:
            self.call_member("__contains__", container, key)
        return UNKNOWN

    def store_item(self, is_deletion: bool, container: Any, key: Any) -> None:
        if is_deletion:
            self.contains(None, key, container)
        is_direct = type(self.member(type(container), "__setitem__")) is not FunctionType
        if is_direct and self.is_keyed(container, key):
            return self.write(container, key)
        is_index = type(container) is list and type(key) is int and not is_deletion
        if is_index and 0 <= key < len(container):
            return self.write(container, key)
        if issubclass(type(container), storage.BUILT_IN_CONTAINERS):
            self.touch(container, is_change=True)
        if type(container) is dict or type(container) is list:
            self.escape(None, key)
        else:
            self.call_member(
                "__delitem__" if is_deletion else "__setitem__", container, key, UNKNOWN
            )

    def truth(self, _: Any, value: Any) -> Any:
        kind = type(value)
        if storage.is_plain_dict(value) or kind is list or kind is tuple or kind is set:
            self.note((id(value), facts.LENGTH, None))
            self.fetch(value, (facts.LENGTH,), len(value))
        elif storage.is_tensor(value):
            self.note((id(value), facts.ELEMENTS, None))
        elif id(kind) not in _INERT and value is not UNKNOWN:
            for name in ("__bool__", "__len__"):
                self.note((id(kind), NAME, name))
                if self.member(kind, name) is not ABSENT:
                    self.call_member(name, value)
        return UNKNOWN

    def operate(self, symbol: str, left: Any, right: Any) -> Any:
        self.escape_all([left, right])
        if storage.is_tensor(left) and id(type(right)) in _INERT:
            return left  # a stand-in again
        return combined(symbol, left, right)

    def join(self, _: Any, *parts: Any) -> Any:
        self.escape_all(parts)
        return joined(parts)

    def match(self, count: int, subject: Any, kind: Any, names: Any) -> None:
        self.test_class(subject, kind)
        self.escape_all([subject, kind])
        positional = self.attribute("__match_args__", kind) if count else ()
        if type(positional) is not tuple or type(names) is not tuple:
            return self.guess((id(subject), facts.PATTERN, "*"))
        self.escape(None, positional)
        for name in (*positional[:count], *names):
            self.mention(name, is_probe=True)

    def import_module(self, name: str, level: Any, names: Any) -> Any:
        dots = "." * level if type(level) is int else ""
        with contextlib.suppress(ImportError):  # the code would raise it too
            name = importlib.util.resolve_name(dots + name, self.namespace.get("__package__"))
        if not names or names is UNKNOWN:
            self.note((self.owner, facts.IMPORT, name))
            name = name.partition(".")[0]
        self.note((self.owner, facts.IMPORT, name))
        return sys.modules.get(name, UNKNOWN)
