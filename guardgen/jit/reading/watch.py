"""Watching the function run inside a compiler: which lines run, and on which objects."""

import functools
import inspect
import logging
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from guardgen.jit.reading import facts
from guardgen.jit.reading.bytecode import Step
from guardgen.jit.reading.calls import ENTRY_POINTS, CallReader
from guardgen.jit.reading.changes import Changes, Slot
from guardgen.jit.reading.facts import ANY, UNKNOWN, Fact
from guardgen.jit.reading.origins import Origins, Role, role_of, role_of_function
from guardgen.jit.reading.storage import Members, own_attributes
from guardgen.members import ABSENT, class_member

log = logging.getLogger("guardgen.jit")

_MOST_LINES = 20_000  # of one code object; after that it is read once, with no value known
_OPERATORS = {
    symbol: (f"__{name}__", f"__r{name}__", f"__i{name}__")
    for symbol, name in zip(
        ["+", "-", "*", "/", "@", "**"],
        ["add", "sub", "mul", "truediv", "matmul", "pow"],
        strict=True,
    )
}
_DISPATCH = "__torch_dispatch__"
_IS_TRACING_SLOW = sys.version_info < (3, 12)  # later it is turning it off and on that is
_IGNORE: Any = (0).__init__  # type: ignore[misc]  # a trace function that runs no Python


class Record:
    """The facts from the lines of one code object that ran."""

    def __init__(self, code: CodeType) -> None:
        self.code = code  # so that its id stays its own
        self.facts: dict[Fact, None] = {}
        self.lines = 0


class Watch:
    """Within `run`, each line of the function and of what it calls is read just before it runs.

    The facts are kept by code object. Deduction takes those of the functions that it reaches, so
    whatever only the compiler leads to, such as its tracer, is left out.
    """

    def __init__(self, fn: Callable[..., Any], origins: Origins, models: Iterable[Any]) -> None:
        """A compiler may also trace one of the `models` that the function calls, in its place."""
        self.records: dict[int, Record] = {}
        self.by_compiler: dict[Fact, None] = {}  # what the user's compiler reads for itself
        self.changes, self.members = Changes(), Members()
        self.has_run = False
        self.is_partial = False
        self.origins = origins
        self._own = frozenset(map(id, _entry_codes(fn)))
        self._entries = self._own.union(id(code) for each in models for code in _entry_codes(each))
        self._met: set[int] | None = None
        self._modes: list[Any] = []
        self.depth = 0  # of calls of the function

    @property
    def has_seen_all(self) -> bool:
        return self.has_run and not self.is_partial

    def has_met(self, value: Any) -> bool:
        """If not, the compiler may have run the function on a copy of the value."""
        if self._met is None:
            self._met = {fact[0] for record in self.records.values() for fact in record.facts}
        return id(value) in self._met

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """A debugger's or a coverage tool's trace function is set aside meanwhile."""
        earlier, ours = sys.gettrace(), self._on_call
        sys.settrace(ours)
        try:
            return function(*args, **kwargs)
        finally:
            if (latest := sys.gettrace()) is not ours:
                self.is_partial = True  # `breakpoint()` took over, or the stack ran out
            for mode in self._modes:
                vars(mode).pop(_DISPATCH, None)
            self._modes.clear()
            sys.settrace(earlier if latest in (ours, None, _IGNORE) else latest)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        is_entry = id(code) in self._entries
        role = role_of(module if type(module) is str else "", code.co_name)
        if role is Role.RELAY or code is _untraced.__code__:
            return None
        if code.co_name == _DISPATCH and role is Role.SEALED and _IS_TRACING_SLOW:
            self._speed_up(frame.f_locals[code.co_varnames[0]])
        if role is not Role.RECORDED and not is_entry:
            self.is_partial |= self.depth > 0 and self._may_run_users_code(role, frame)
            return self._seal(frame)
        if is_entry or self.depth:
            self.has_run |= id(code) in self._own
            if (record := self.records.get(id(code))) is None:
                record = self.records[id(code)] = Record(code)
            return _LiveReader(self, frame, record, is_entry).on_event
        if self.origins.is_followed(module):
            return _CompilerReader(self, frame).on_event
        return None

    def _may_run_users_code(self, role: Role, frame: FrameType) -> bool:
        if role is Role.PLAIN:
            return any(self.origins.is_followed_class(type(it)) for it in frame.f_locals.values())
        return role is Role.OPAQUE

    def _speed_up(self, mode: Any) -> None:
        """Most of the compiler's time goes to this method of its tracer, so stop tracing in it."""
        if _DISPATCH not in (own := own_attributes(mode) or {_DISPATCH: None}):
            own[_DISPATCH] = MethodType(_untraced, mode)
            self._modes.append(mode)

    @staticmethod
    def _seal(frame: FrameType) -> Any:
        """Watch nothing until this frame returns."""
        ours = sys.gettrace()

        def on_event(frame: FrameType, event: str, argument: Any) -> None:
            if event == "return" and sys.gettrace() is _IGNORE:
                frame.f_trace = None
                sys.settrace(ours)

        frame.f_trace_lines = False
        sys.settrace(_IGNORE)
        return on_event


class _FrameReader(CallReader):
    def __init__(self, watch: Watch, frame: FrameType, record: Record) -> None:
        super().__init__(
            record.facts.setdefault, watch.members, frame.f_code, frame.f_globals, frame.f_builtins
        )
        self._watch, self._record = watch, record
        self._variables: Any = {}
        self._steps: Sequence[Step] = ()  # of the line in progress
        self._is_straight = False

    def on_line(self, frame: FrameType) -> None:
        record = self._record
        record.lines += 1
        if record.lines > _MOST_LINES:
            frame.f_trace_lines = False
            self.escape_all(list(frame.f_locals.values()))
            if record.lines == _MOST_LINES + 1:
                self._is_straight = False
                self._try(self.program.steps)
            return
        self._steps, starts_afresh, self._is_straight = self.program.block(frame.f_lasti)
        if starts_afresh:
            self.registers.clear()
        self._read(frame, self._steps)

    def _read(self, frame: FrameType, steps: Sequence[Step]) -> None:
        if steps:
            self._variables = {} if self.program.hides_variables else frame.f_locals
            self._try(steps)
            self._variables = {}  # which may refer to the frame, as the frame does to this

    def _try(self, steps: Sequence[Step]) -> None:
        """An error here, as from a dict that another thread resizes, would be the function's."""
        try:
            self.run(steps)
        except Exception:
            log.debug("could not follow a line of %s", self.code, exc_info=True)
            self._watch.is_partial = True

    def read_variable(self, name: str) -> Any:
        if name in self.code.co_freevars:
            self.note((self.owner, facts.CELL, name))
        return self._variables.get(name, UNKNOWN)

    def lose_variable(self, name: str) -> Any:
        return self.escape_all([self.read_variable(name)])

    def assign(self, name: str, value: Any) -> None:
        self.escape(None, value)

    def enter(
        self, function: FunctionType, positional: Sequence[Any], named: dict[str, Any]
    ) -> None:
        """The callee's frame will show its arguments, unless they are packed or unwatched."""
        packs = function.__code__.co_flags & (CO_VARARGS | CO_VARKEYWORDS)
        if role_of_function(function) is not Role.RECORDED:
            self.escape_all([*positional, *named.values()])
        elif packs:
            self.escape_all([*positional[function.__code__.co_argcount :], *named.values()])


class _LiveReader(_FrameReader):
    def __init__(self, watch: Watch, frame: FrameType, record: Record, is_entry: bool) -> None:
        super().__init__(watch, frame, record)
        self._changes, self._is_entry = watch.changes, is_entry
        self._is_users = watch.origins.is_followed(frame.f_globals.get("__name__"))
        self._slots: list[Slot] = []  # that the line in progress is the first to touch
        self._cells: dict[str, Any] = {}  # that it assigns to, as they were
        self._fetched: set[tuple[int, Any]] = set()  # by that line: a holder's id, and a key
        self._stored: set[tuple[int, Any]] = set()
        watch.depth += is_entry
        if self.program.hides_variables:
            self.escape_all(list(frame.f_locals.values()))

    def on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "exception":
            self._slots.clear()
            return self._note_absence(argument[1])
        while self._slots:
            self._changes.has_written(self._slots.pop())
        while self._cells:
            name, before = self._cells.popitem()
            if facts.mark(frame.f_locals.get(name)) != facts.mark(before):
                self.note((self.owner, facts.CELL_CHANGED, name))
        if self._stored:
            self._tell_callers(frame)
        if event == "line":
            self._fetched.clear()
            self.on_line(frame)
        elif event == "return":
            self._watch.depth -= self._is_entry
            frame.f_trace = None

    def _tell_callers(self, frame: FrameType) -> None:
        """A caller's line was read before it ran, and the rest of it meets what was just stored."""
        stored, self._stored = self._stored, set()
        for caller, _ in traceback.walk_stack(frame.f_back):
            reader = getattr(caller.f_trace, "__self__", None)
            if type(reader) is _LiveReader and not stored.isdisjoint(reader._fetched):
                reader._read(caller, [s for s in reader._steps if not s.op.startswith("store_")])

    def _note_absence(self, error: BaseException) -> None:
        """Any caller may catch it and go on."""
        if type(error) is AttributeError and type(error.name) is str:
            for owner in (error.obj, type(error.obj)):
                self.note((id(owner), facts.NAME, error.name))

    def fetch(self, holder: Any, key: Any, value: Any) -> Any:
        self._changes.read(holder, key, value)
        self._fetched.add((id(holder), key))
        return UNKNOWN if value is ABSENT else value

    def operate(self, symbol: str, left: Any, right: Any) -> Any:
        """A native class, such as that of tensors, can be given an operator in Python."""
        for name in _OPERATORS.get(symbol.rstrip("="), ()):
            self.note((ANY, facts.NAME, name))
        return super().operate(symbol, left, right)

    def mention(self, name: str, is_probe: bool = False) -> None:
        self._changes.read(UNKNOWN, name, None)
        super().mention(name, is_probe)

    def write(self, holder: Any, key: Any) -> None:
        self._stored.add((id(holder), key))
        slot = self._changes.will_write(holder, key, self._is_users)
        if slot and self._is_straight:
            self._slots.append(slot)

    def store_cell(self, name: str) -> None:
        if (before := self._variables.get(name)) is not None or self._is_users:
            self._cells[name] = before

    def touch(self, container: Any, is_change: bool = False) -> None:
        self._changes.touch(container, is_change, self._is_users)


class _CompilerReader(_FrameReader):
    """A compiler may read more of the arguments than the function does, such as a tile size."""

    def __init__(self, watch: Watch, frame: FrameType) -> None:
        super().__init__(watch, frame, Record(frame.f_code))
        self._found = watch.by_compiler
        self.note = functools.partial(_note_lookup, self._found)

    def on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "line":
            self.on_line(frame)
        elif event == "return":
            frame.f_trace = None

    def store_attribute(self, name: str, owner: Any) -> None:
        """What it keeps for itself, such as a count of its runs, is not what code depends on."""
        self._found.pop((id(owner), facts.NAME, name), None)

    def write(self, holder: Any, key: Any) -> None:
        for kind in (facts.KEY, facts.HAS):
            self._found.pop((id(holder), kind, key), None)


def _untraced(mode: Any, /, *args: Any, **kwargs: Any) -> Any:
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        return getattr(type(mode), _DISPATCH)(mode, *args, **kwargs)
    finally:
        sys.settrace(tracer)


def _note_lookup(found: dict[Fact, None], fact: Fact) -> None:
    if fact[0] != ANY and fact[1] in (facts.NAME, facts.KEY, facts.HAS):
        found[fact] = None


def _entry_codes(fn: Any) -> Iterator[CodeType]:
    """The code that a compiler starts with when it runs `fn`."""
    kind = type(fn)
    if kind is FunctionType:
        yield fn.__code__
    elif kind is MethodType:
        yield from _entry_codes(fn.__func__)
    elif issubclass(kind, functools.partial):
        yield from _entry_codes(fn.func)
    else:
        for name in ("__call__", *ENTRY_POINTS):
            if inspect.isfunction(member := class_member(kind, name)):
                yield member.__code__
