"""What a call does with its arguments, where it is of a builtin or can be told from the callee."""

import abc
import contextlib
import functools
import importlib
import operator
import os
import sys
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType, MethodType, MethodWrapperType, WrapperDescriptorType
from typing import Any

from guardgen.jit.reading import facts, storage, texts
from guardgen.jit.reading.facts import ANY, NAME, PATTERN, SIGNAL, UNKNOWN
from guardgen.jit.reading.origins import is_stranger
from guardgen.jit.reading.program import family, program_of
from guardgen.jit.reading.reader import NATIVE_CALLABLES, Reader
from guardgen.members import ABSENT, class_member

_ADDERS = ("append", "appendleft", "extend", "add", "update", "clear", "discard")
_CHANGERS = (*_ADDERS, "pop", "popitem", "popleft", "insert", "remove", "setdefault", "sort")
_CONVERTERS = ("item", "tolist", "numpy")
_DERIVERS = ("sum", "mean", "max", "min", "any", "all", "abs", "norm", "detach", "cpu", "float")
_RESPELLERS = ("upper", "lower", "title", "capitalize", "strip")
_HOOKS = ("__getattribute__", "__getattr__", "__setattr__")
_PRYING = ("_pickle", "marshal", "gc")
ENTRY_POINTS = ("forward", "construct")  # what calling a framework's layer runs


class CallReader(Reader):
    def enter(
        self, function: FunctionType, positional: Sequence[Any], named: dict[str, Any]
    ) -> None:
        """A call of a Python function. If it will not be read, the arguments escape."""
        raise NotImplementedError

    def call(self, keywords: Sequence[str] | None, callee: Any, *arguments: Any) -> Any:
        """`keywords` name the last arguments. With None there are more, which are not known."""
        kind = type(callee)
        if keywords == () and (intrinsic := _INTRINSICS.get(id(callee))):
            with contextlib.suppress(_NoMatchError):
                return intrinsic(self, *arguments)
        if id(callee) in _BY_NAME:
            return self._call_by_name(keywords, callee, arguments)
        if keywords is None and (callee is getattr or callee is hasattr):
            for value in list(self.registers.values()):  # the owner was packed into a tuple
                self.guess((id(value), PATTERN, "*"))
        if kind is MethodType:
            return self.call(keywords, callee.__func__, callee.__self__, *arguments)
        is_bound = kind in NATIVE_CALLABLES and not _is_of_module(callee)
        if is_bound or kind is FunctionType or kind is WrapperDescriptorType:
            name = callee.__code__.co_name if kind is FunctionType else callee.__name__
            all_given = (callee.__self__, *arguments) if is_bound else arguments
            if keywords == () and all_given:
                with contextlib.suppress(_NoMatchError):
                    return self._method(callee, name, *all_given)
        if kind is FunctionType:
            split = len(arguments) - len(keywords or ())
            named = dict(zip(keywords or (), arguments[split:], strict=True))
            self.enter(callee, arguments[:split], named)
            return UNKNOWN
        if kind is storage.MEMOISED and keywords is not None and not _any_unknown(arguments):
            self.note((id(callee), facts.CALL, tuple(map(facts.mark, arguments))))
        elif kind is storage.MEMOISED:
            self.guess((id(callee), facts.CALL, None))
        elif not issubclass(kind, type) and type(self.member(kind, "__call__")) is FunctionType:
            return self._call_instance(keywords, callee, arguments)
        elif _is_prying(callee):
            self._expose(arguments if keywords is not None else [UNKNOWN])
        else:
            if issubclass(kind, type):
                for name in ("__new__", "__init__"):
                    self.note((id(callee), NAME, name))
            self.escape(None, callee)
        return self.escape_all(arguments)

    def escape(self, _: Any, value: Any) -> None:
        if callable(value):
            self._lose_callee(value)
        super().escape(None, value)

    def _lose_callee(self, callee: Any) -> None:
        """It may be called with anything, and what it then reads is not seen."""
        kind = type(callee)
        if issubclass(kind, functools.partial):
            self._lose_callee(callee.func)
        elif id(callee) in _SEARCHERS:
            self.guess((ANY, PATTERN, "*"))
        elif callee is eval or callee is exec:
            _evaluate_any(self)
        elif callee is os.getenv:
            self.guess((id(os.environ), facts.ESCAPED, None))
        elif callee is importlib.import_module or callee is __import__:
            self.guess((self.owner, facts.IMPORT, None))
        elif kind is MethodWrapperType and callee.__name__ == "__getattribute__":
            self.guess((id(callee.__self__), PATTERN, "*"))
        elif kind is storage.MEMOISED:
            self.guess((id(callee), facts.CALL, None))
        elif _is_prying(callee):
            self._expose([UNKNOWN])

    def _call_by_name(
        self, keywords: Sequence[str] | None, callee: Any, arguments: Sequence[Any]
    ) -> Any:
        """Its first argument names what it reads, whichever way the others are given."""
        split = len(arguments) - len(keywords or ())
        named = dict(zip(keywords or (), arguments[split:], strict=True))
        first = arguments[0] if split else named.get(_BY_NAME[id(callee)], UNKNOWN)
        self.escape(None, _INTRINSICS[id(callee)](self, first))
        return self.escape_all(arguments)

    def _expose(self, arguments: Sequence[Any]) -> None:
        for value in arguments:
            if value is UNKNOWN or issubclass(type(value), storage.BUILT_IN_CONTAINERS):
                self.guess((ANY, SIGNAL, facts.EXPOSED))
            self.note((id(value), facts.WHOLE, None))

    def _call_instance(self, keywords: Any, callee: Any, arguments: Sequence[Any]) -> Any:
        kind = type(callee)
        self.note((id(kind), NAME, "__call__"))
        self.call(keywords, self.member(kind, "__call__"), callee, *arguments)
        for name in ENTRY_POINTS:
            if type(self.member(kind, name)) is FunctionType:
                self.call(None, self.attribute(name, callee))
        return UNKNOWN

    def _method(self, callee: Any, name: str, owner: Any, *arguments: Any) -> Any:
        kind, is_native = type(owner), type(callee) is not FunctionType
        is_stock = is_native or callee.__globals__.get("__name__") in _WITH_KNOWN_HOOKS
        if name == "get" and arguments and (is_native or kind is type(os.environ)):
            if issubclass(kind, dict | type(os.environ)):
                found = self.item(None, owner, arguments[0])
                self.escape_all([owner] if is_native and not storage.is_plain_dict(owner) else ())
                self.escape_all(arguments[1:])
                return found
        elif name in _HOOKS and arguments and is_stock:
            return self._hook(name, owner, arguments[0], arguments[1:])
        elif is_native and issubclass(kind, storage.BUILT_IN_CONTAINERS) and name in _CHANGERS:
            self.touch(owner, is_change=True)
            return self.escape_all(arguments if name in _ADDERS else [owner, *arguments])
        elif is_native and kind is str and name in ("format", "format_map"):
            self.escape_all(arguments)
            return texts.filled(owner, list(arguments))
        elif is_native and kind is str and name in _RESPELLERS and not arguments:
            return getattr(owner, name)()
        elif storage.is_tensor(owner) and name in (*_CONVERTERS, *_DERIVERS) and is_native:
            if name in _CONVERTERS:
                self.note((id(owner), facts.ELEMENTS, None))
            self.escape_all(arguments)
            return owner if name in _DERIVERS else UNKNOWN  # a stand-in for the result
        raise _NoMatchError

    def _hook(self, hook: str, owner: Any, name: Any, stored: Sequence[Any]) -> Any:
        """`object.__getattribute__` and its like, which go past the class's own."""
        if hook == "__setattr__":
            is_known = type(name) is str and owner is not UNKNOWN
            holder = self._holder(owner, name, is_direct=True) if is_known else None
            self.write(UNKNOWN if holder is None else holder, name)
            self.escape_all([*stored, owner] if holder is None else stored)
        elif type(name) is not str:
            self.guess((id(owner), PATTERN, texts.pattern_for(name)))
        elif owner is UNKNOWN:
            self.mention(name, is_probe=True)
        else:
            self.note((id(owner), NAME, name))
            self.note((id(type(owner)), NAME, name))
            return self.stored_attribute(name, owner, falls_back=False)
        return UNKNOWN


class _NoMatchError(Exception):
    """The call is not of a form that is known, and is to be treated as any other."""


def _any_unknown(values: Sequence[Any]) -> bool:
    return any(value is UNKNOWN or type(value) is texts.Pattern for value in values)


def _is_of_module(native: Any) -> bool:
    return native.__self__ is None or type(native.__self__) is type(sys)


def _is_prying(callee: Any) -> bool:
    """Whether it may read any attribute of what it is given, where a watch cannot see."""
    kind = type(callee)
    if kind in NATIVE_CALLABLES or kind.__name__ in ("cython_function_or_method", "nb_func"):
        module = getattr(callee, "__module__", None)
        return module in _PRYING or is_stranger(module)
    return False


_WITH_KNOWN_HOOKS = ("torch.nn.modules.module",)
_INTRINSICS: dict[int, Callable[..., Any]] = {}
_SEARCHERS = frozenset(map(id, (getattr, hasattr, vars, dir, operator.attrgetter)))
_BY_NAME = {id(os.getenv): "key", id(importlib.import_module): "name", id(__import__): "name"}


def _intrinsic(*callees: Any, counts: Sequence[int] = (1,)) -> Callable[[Callable[..., Any]], None]:
    """The decorated function stands for these, when they get one of these counts of arguments."""

    def register(meaning: Callable[..., Any]) -> None:
        def checked(reader: CallReader, *arguments: Any) -> Any:
            if len(arguments) not in counts:
                raise _NoMatchError
            return meaning(reader, *arguments)

        _INTRINSICS.update(dict.fromkeys(map(id, callees), checked))

    return register


def _probe(reader: CallReader, owner: Any, name: Any, *default: Any) -> Any:
    reader.escape_all(default)
    if type(name) is not str:
        reader.guess((id(owner), PATTERN, texts.pattern_for(name)))
        return UNKNOWN
    if owner is UNKNOWN:
        reader.mention(name, is_probe=True)
    return reader.attribute(name, owner)


_intrinsic(getattr, counts=[2, 3])(_probe)


@_intrinsic(hasattr, counts=[2])
def _has(reader: CallReader, owner: Any, name: Any) -> Any:
    own = storage.own_attributes(owner)
    is_plain = type(class_member(type(owner), "__getattribute__")) is not FunctionType
    is_own = type(name) is str and name in (own or ()) and is_plain
    if is_own and class_member(type(owner), name) is ABSENT:
        return reader.contains(None, name, own)
    _probe(reader, owner, name)
    return UNKNOWN


@_intrinsic(setattr, delattr, counts=[2, 3])
def _set(reader: CallReader, owner: Any, name: Any, *stored: Any) -> None:
    reader.escape_all(stored)
    if type(name) is str:
        reader.store_attribute(name, owner)
    else:
        reader.escape(None, owner)


@_intrinsic(vars, counts=[0, 1])
def _vars(reader: CallReader, *owner: Any) -> Any:
    return reader.attribute("__dict__", *owner) if owner else UNKNOWN


@_intrinsic(dir)
def _dir(reader: CallReader, owner: Any) -> Any:
    return _probe(reader, owner, UNKNOWN)


@_intrinsic(globals, counts=[0])
def _globals(reader: CallReader) -> Any:
    return reader.namespace


@_intrinsic(eval, exec, counts=[1, 2, 3])
def _evaluate(reader: CallReader, source: Any, *namespaces: Any) -> Any:
    reader.escape_all(namespaces)
    if type(source) is str and reader.relies_on(source):
        with contextlib.suppress(SyntaxError, ValueError):
            source = compile(source.strip(), "<string>", "exec")
    if type(source) is CodeType:
        for code in family(source):
            reader.registers, registers = {}, reader.registers
            reader.run(s for s in program_of(code).steps if s.op != "read_variable")
            reader.registers = registers
            for name in code.co_names if namespaces else ():  # its globals may be other objects
                reader.mention(name)
    else:
        _evaluate_any(reader)
    return UNKNOWN


def _evaluate_any(reader: CallReader) -> None:
    reader.guess((id(reader.namespace), PATTERN, "*"))
    reader.guess((ANY, PATTERN, "*"))


@_intrinsic(type)
def _type(reader: CallReader, value: Any) -> Any:
    return UNKNOWN if _any_unknown([value]) or storage.is_tensor(value) else type(value)


@_intrinsic(id, callable)
def _identify(reader: CallReader, value: Any) -> Any:
    return UNKNOWN


@_intrinsic(isinstance, issubclass, counts=[2])
def _test_class(reader: CallReader, value: Any, kind: Any) -> Any:
    for each in kind if type(kind) is tuple else [kind]:
        reader.test_class(value, each)
    if not issubclass(type(kind), type):
        return reader.escape_all([kind])
    if type(kind) is not type and type(kind) is not abc.ABCMeta:
        for name in ("__instancecheck__", "__subclasscheck__"):
            reader.call_member(name, kind, value)
    return UNKNOWN


@_intrinsic(len)
def _measure(reader: CallReader, value: Any) -> Any:
    return UNKNOWN if storage.is_tensor(value) else reader.truth(None, value)


@_intrinsic(bool, int, float)
def _convert(reader: CallReader, value: Any) -> Any:
    if not storage.is_tensor(value):
        raise _NoMatchError
    return reader.truth(None, value)


@_intrinsic(str, repr)
def _show(reader: CallReader, value: Any) -> Any:
    """Notes what the call's usual treatment misses: a name, and methods that may yet be added."""
    if issubclass(type(value), type):
        reader.mention("__qualname__")
    elif value is not UNKNOWN:
        for name in ("__str__", "__repr__"):
            reader.note((id(type(value)), NAME, name))
    raise _NoMatchError


@_intrinsic(super, counts=[2])
def _parent(reader: CallReader, kind: Any, owner: Any) -> Any:
    if issubclass(type(kind), type):
        for heir in (type(owner), owner):
            if issubclass(type(heir), type) and any(base is kind for base in heir.__mro__):
                return super(kind, owner)
    raise _NoMatchError


@_intrinsic(os.getenv, counts=[1, 2])
def _variable(reader: CallReader, name: Any, *default: Any) -> Any:
    reader.escape_all(default)
    return reader.item(None, os.environ, name)


@_intrinsic(importlib.import_module, __import__)
def _import(reader: CallReader, name: Any) -> Any:
    if type(name) is str and not name.startswith("."):
        reader.escape(None, reader.import_module(name, 0, None))
        reader.escape(None, sys.modules.get(name))
    else:
        reader.guess((reader.owner, facts.IMPORT, None))
    return UNKNOWN


@_intrinsic(operator.attrgetter, operator.methodcaller, counts=range(1, 9))
def _accessor(reader: CallReader, *names: Any) -> Any:
    for name in names:
        for part in name.split(".") if type(name) is str else ():
            reader.mention(part)
    if _any_unknown(names):
        reader.guess((ANY, PATTERN, "*"))
    return reader.escape_all(names)
