"""The names that a frame may use, and the symbols that it binds along each path."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Final

from guardgen.scoped_dict import ScopedDict
from guardgen.spec import limits
from guardgen.spec.read.reader import Reader, Refusal, closest, quote
from guardgen.spec.read.values import Value

_INTERACTIVE = {"copyright", "credits", "exit", "help", "license", "quit"}  # added by `site`
BUILTINS: Final = frozenset(n for n in vars(builtins) if n[0] != "_" and n not in _INTERACTIVE)
BUILTIN_TYPES: Final = frozenset(n for n in BUILTINS if isinstance(getattr(builtins, n), type))

IMPORT: Final = "an import"
EXTERN: Final = "an extern"
PARAMETER: Final = "a parameter"
SYMBOL: Final = "a symbol"

_PYTHON_SPELLING = {
    **{"true": "True", "false": "False", "null": "None", "none": "None"},
    **{"nan": 'float("nan")', "inf": 'float("inf")', "nonetype": "type(None)"},
}


class Scope:
    """What is known at the point of a frame that is being read."""

    def __init__(self, reader: Reader, declared: dict[str, str]) -> None:
        self.reader = reader
        self.declared = dict(declared)  # each import, extern and parameter, with its kind
        self.knows_parameters = True
        self._bound: ScopedDict[str, Value] = ScopedDict()
        self.libraries: ScopedDict[str, str] = ScopedDict()  # of the sources with an array check
        self._inside = ""  # the check that keeps sizes from binding
        self._around: tuple[str, ...] = ()  # the checks whose symbols are their own
        self._ended: ScopedDict[str, tuple[Value, str]] = ScopedDict()  # such symbols, afterwards
        self._sightings: dict[str, list[Value]] = {}
        self._unknown: list[tuple[str, Value]] = []
        self._strings: list[tuple[Value, str, list[str]]] = []

    def kind(self, name: str) -> str | None:
        """What a name is here, unless it is a builtin or unknown."""
        return SYMBOL if name in self._bound else self.declared.get(name)

    def local_names(self) -> list[str]:
        return [*self._bound, *(name for name, kind in self.declared.items() if kind == PARAMETER)]

    @contextmanager
    def branch(self) -> Iterator[None]:
        """Forget afterwards the symbols that a node binds."""
        with self._bound.scope(), self._ended.scope(), self.libraries.scope():
            yield

    @contextmanager
    def apart(self, check: str) -> Iterator[None]:
        """Read an `each` or optional checks, which may not run, and so keep their symbols."""
        around, known = self._around, set(self._bound)
        self._around = (*around, check)
        try:
            with self._bound.scope(), self.inside(check if "each" in around else self._inside):
                yield
                own = {name: value for name, value in self._bound.items() if name not in known}
        finally:
            self._around = around
        for name, value in own.items():
            self._ended.put(name, (value, check))
            if check == "each":  # where every further item is compared with it
                self._sightings[name].append(value)

    @contextmanager
    def inside(self, check: str) -> Iterator[None]:
        """Read checks that may run any number of times, and so cannot bind."""
        before, self._inside = self._inside, check
        try:
            yield
        finally:
            self._inside = before

    def use(self, names: Iterable[str], value: Value) -> None:
        """Resolve the names of something that is evaluated on every call."""
        for name in names:
            if name in self._bound:
                self._sightings[name].append(value)
            elif name in self._ended:
                self._refuse_binding(name, *self._ended[name], value)
            elif name not in self.declared and name not in BUILTINS:
                self._unknown.append((name, value))

    def use_in_operand(self, names: list[str], value: Value) -> None:
        """Resolve the names of something that is evaluated once, before any call."""
        self.use(names, value)
        for name in names:
            if (kind := self.kind(name)) in (PARAMETER, SYMBOL):
                message = f"`{name}` is {kind}, which an operand or a default cannot use"
                hint = "these are evaluated once, before any call: compare in `where` instead"
                self.reader.refuse(value, Refusal(message, hint, name))

    def bind(self, name: str, value: Value) -> None:
        if self._inside:
            self._refuse_binding(name, value, self._inside)
        elif name in self._ended:
            self._refuse_binding(name, *self._ended[name], value)
        self._bound.put(name, value)
        self._sightings.setdefault(name, []).append(value)

    def _refuse_binding(self, name: str, at: Value, check: str, use: Value | None = None) -> None:
        if name not in self.reader.unread and self.knows_parameters:
            message = f"the symbol `{name}` cannot be bound inside `{check}`"
            hint = "bind it earlier, or write `_` for any size"
            if use:
                message += f", as line {use.mark.line + 1} uses it outside"
                hint = "bind it earlier, as from the first item, or choose another name"
            self.reader.refuse(at, Refusal(message, hint))
            self.reader.skip(at)

    def expect_string(self, value: Value, text: str, names: list[str]) -> None:
        """Note unquoted data that is a string, unless all these names prove to mean something."""
        self._strings.append((value, text, names))

    def finish(self) -> None:
        """Report what can only be judged once the whole frame is read."""
        kinds = dict.fromkeys(self._sightings, SYMBOL) | self.declared
        for value, text, names in self._strings:
            kind = kinds.get(names[0], "a builtin type" if names[0] in BUILTIN_TYPES else None)
            if kind and all(name in kinds for name in names[1:]):
                self.reader.refuse(value, _string_or_name(text, names[0], kind))
                self.reader.skip(value)
        if not self.knows_parameters:
            return
        excused = set(self.reader.unread)
        for name, value in self._unknown:
            if name not in self.reader.unread:
                meant = name if name in kinds else self._guess(name, kinds, BUILTINS)
                self.reader.refuse(value, _unknown_name(name, meant))
                excused.add(meant or name)
        for name, (value, *others) in self._sightings.items():
            if not others and not name.startswith("_") and name not in excused:
                self.reader.refuse(value, _lone_symbol(name, self._guess(name, kinds)))

    def _guess(self, name: str, *groups: Iterable[str]) -> str | None:
        """Another name that may have been meant, from the first group that has one."""
        if len(self.reader.problems) >= limits.GUESSES:
            return None
        return next(filter(None, (closest(name, set(group) - {name}) for group in groups)), None)


def _string_or_name(text: str, name: str, kind: str) -> Refusal:
    other = f"`!py {text}` for the value"
    if kind in (PARAMETER, SYMBOL):
        other = "compare in `where`"
    message = f"{quote(text)} would be a string, but `{name}` is {kind}"
    return Refusal(message, f'write "{text}" for the string, or {other}')


def _unknown_name(name: str, meant: str | None) -> Refusal:
    if meant == name:
        hint = "a symbol is known after the size that binds it, in that node and those below"
        return Refusal(f"the symbol `{name}` is not bound here", hint, name)
    hint = "add it to the signature, `imports` or `externs`; a string needs Python's quotes"
    if meant := _PYTHON_SPELLING.get(name.lower(), meant):
        hint = f"did you mean `{meant}`?"
    return Refusal(f"unknown name `{name}`", hint, name)


def _lone_symbol(name: str, meant: str | None) -> Refusal:
    hint = f"write `_` or `_{name}` for any size"
    if meant:
        hint = f"did you mean `{meant}`? If not, {hint}"
    return Refusal(f"the symbol `{name}` appears only once, so it checks nothing", hint)
