"""Names for the live objects that guards mention."""

import builtins
import itertools
import keyword
import sys
import weakref
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from guardgen.evaluate.display import type_name
from guardgen.evaluate.operands import Prepared
from guardgen.guards.environment import Unchanged
from guardgen.names import identifier
from guardgen.runtime.equality import equal
from guardgen.runtime.identity import hold, is_dead
from guardgen.runtime.parts import is_unordered
from guardgen.runtime.snapshots import copy_of, freeze
from guardgen.spec.checks import Use
from guardgen.spec.model import RESERVED


@dataclass(frozen=True, eq=False)
class Extern:
    """An object as it was when it was guarded. What is compared by identity is held weakly."""

    name: str
    use: Use
    get: Callable[[], Any]
    frozen: Any = None
    is_local: bool = False  # to this process, as the order of a set is

    @property
    def is_dead(self) -> bool:
        return is_dead(self.get)

    def prepared(self) -> Any:
        """What to give `compile`, so that it takes no new snapshot and no strong reference."""
        if self.use is Use.HELD:
            return Prepared(self.get)
        return Prepared(self.frozen) if self.use is Use.FROZEN else self.get()

    def stands_for(self, value: Any) -> bool:
        if self.use is Use.FROZEN:
            return equal(value, self.frozen)
        return self.get() is value and not self.is_dead

    def signature(self) -> str:
        """Text that tells the object from others, and in another process too where it can."""
        if self.is_local:
            return "<local>"
        return _frozen_signature(self.frozen) if self.use is Use.FROZEN else _signature(self.get())


class Externs:
    """Gives an object the same name for as long as a guard mentions it, so that entries merge."""

    def __init__(self) -> None:
        self._reserved = {*RESERVED, *keyword.kwlist, *vars(builtins)}
        self._by_name: weakref.WeakValueDictionary[str, Extern] = weakref.WeakValueDictionary()
        self._by_key: weakref.WeakValueDictionary[Hashable, Extern] = weakref.WeakValueDictionary()

    def reserve(self, names: Iterable[str]) -> None:
        self._reserved.update(names)

    def named(self, value: Any, use: Use, hint: str, is_local: bool = False) -> Extern:
        key = (use, hint if use is Use.FROZEN else id(value))
        known = self._by_key.get(key)
        if known and known.stands_for(value):
            return known
        name = self._fresh(hint)
        if use is Use.FROZEN:
            extern = Extern(name, use, partial(_same, copy_of(value)), freeze(value), is_local)
        else:
            extern = Extern(name, use, hold(value) if use is Use.HELD else partial(_same, value))
        self._by_key[key] = self._by_name[name] = extern
        return extern

    def adopt(self, extern: Extern) -> Extern:
        """Another pool's extern, under a name of this one."""
        if extern.use is not Use.FROZEN and not extern.is_dead:
            return self.named(extern.get(), extern.use, extern.name)
        name = self._fresh(extern.name)
        adopted = self._by_name[name] = replace(extern, name=name)
        return adopted

    def _fresh(self, hint: str) -> str:
        stem = identifier(hint)
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(n for n in names if n not in self._reserved and n not in self._by_name)


def _same(value: Any) -> Any:
    return value


def _signature(value: Any) -> str:
    """The name under which the object can be imported, or else its address."""
    if type(value) is dict:
        module = sys.modules.get(str(value.get("__name__")))
        if module and vars(module) is value:
            return f"vars({module.__name__})"
    elif isinstance(value, type(sys)):
        if sys.modules.get(value.__name__) is value:
            return value.__name__
    elif isinstance(value, type(_same.__code__)):
        constants = ", ".join(_frozen_signature(freeze(item)) for item in value.co_consts)
        return f"<code {value.co_code.hex()} {value.co_names} {value.co_varnames} ({constants})>"
    elif type(value) is Unchanged:
        return repr((value.func.__name__, value.args))
    elif callable(value):
        module, name = (getattr(value, key, None) for key in ("__module__", "__qualname__"))
        if isinstance(module, str) and isinstance(name, str):
            path = name.split(".")
            if reduce(lambda o, n: getattr(o, n, None), path, sys.modules.get(module)) is value:
                return f"{module}.{name}"
    return f"<{type_name(type(value))} at {id(value):#x}>"


def _frozen_signature(frozen: Any) -> str:
    if type(frozen) is not tuple:
        if type(frozen) is int:
            return hex(frozen)  # which has no limit on its digits
        by_name = callable(frozen) or isinstance(frozen, type(_same.__code__))
        return _signature(frozen) if by_name else repr(frozen)
    kind, parts = frozen[:2]
    texts = list(map(_frozen_signature, parts))
    return f"{_signature(kind)}({', '.join(sorted(texts) if is_unordered(kind) else texts)})"
