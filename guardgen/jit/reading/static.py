"""Reading the user's code without running it: every branch, and each function that it calls."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any, cast

from guardgen.guards.plain import is_plain
from guardgen.jit.deduction import Deduction
from guardgen.jit.reading import facts
from guardgen.jit.reading.calls import CallReader
from guardgen.jit.reading.facts import ANY, SIGNAL, UNKNOWN, Fact
from guardgen.jit.reading.origins import Origins
from guardgen.jit.reading.program import inner_codes, program_of
from guardgen.jit.reading.storage import Members
from guardgen.jit.reading.watch import Record
from guardgen.members import ABSENT

_MOST_READINGS = 512  # of one function, each with other arguments


class Reading:
    """With `is_loose`, numbers and strings may differ in later calls, so none is relied on."""

    def __init__(self, deduction: Deduction, origins: Origins, is_loose: bool) -> None:
        self.deduction, self.origins, self.is_loose = deduction, origins, is_loose
        self.written: set[Any] = set()  # the names and keys that the code assigns to
        self.members = Members()
        self._counts: Counter[int] = Counter()
        self.watched: set[int] = set()  # the ids of the code objects that have records
        self._outside = _StaticReader(self, _nothing.__code__, _nothing, {})  # type: ignore[arg-type]

    def escape(self, value: Any) -> None:
        self._outside.escape(None, value)

    def call(self, callee: Any) -> None:
        """With arguments that are not known."""
        self._outside.call(None, callee)

    def read_call(self, fn: Any, arguments: dict[str, Any]) -> None:
        """An argument that the function never looks at is there for the compiler, and escapes."""
        function = fn.__func__ if type(fn) is MethodType else fn
        if type(function) is not FunctionType or not self._takes(function, arguments):
            self.call(fn)
            self._outside.escape_all(arguments.values())
            return
        program = program_of(function.__code__)
        owner = {} if function is fn else dict.fromkeys(program.parameters[:1], fn.__self__)
        variables = owner | arguments
        unused = [name for name in variables if not program.may_read(name)]
        self._outside.escape_all(variables[name] for name in (*unused, *program.collectors))
        if len(unused) == len(variables):
            self.deduction.signal(facts.LIBRARY)
        self.read(function, variables)

    def _takes(self, function: FunctionType, arguments: dict[str, Any]) -> bool:
        """Whether its code is read, and has the parameters that its signature claims."""
        if not self.origins.is_followed_function(function) or "__signature__" in vars(function):
            return False
        program = program_of(function.__code__)
        return all(name in arguments for name in program.collectors + program.parameters[1:])

    def adopt(self, records: Iterable[Record]) -> None:
        """Offer what a watch has seen. The rule for a function takes it, if that is reached."""
        for record in records:
            self.watched.add(id(record.code))
            self.deduction.note((id(record.code), facts.RAN, record))
        self.deduction.note((ANY, facts.RAN, len(self.watched)))

    def recall(self, record: Record) -> None:
        if self.deduction.is_new(record):
            for fact in record.facts:
                self.deduction.note(fact)

    def read(self, function: FunctionType, variables: dict[str, Any]) -> None:
        """Once for each way of binding its parameters. Those that are left out are not known."""
        if self._counts[id(function)] > _MOST_READINGS:
            self._outside.escape_all(variables.values())
            variables = {}
        binding = (id(function), *variables, *map(id, variables.values()))
        if self.deduction.is_new(binding, keep=(function, variables)):
            self._counts[id(function)] += 1
            self.deduction.later(partial(self._read, function, variables))

    def _read(self, function: FunctionType, variables: dict[str, Any]) -> None:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        variables = variables | {name: contents(cell) for name, cell in cells}
        _StaticReader(self, function.__code__, function, variables).run_all()


class _StaticReader(CallReader):
    def __init__(
        self, reading: Reading, code: CodeType, function: FunctionType, variables: dict[str, Any]
    ) -> None:
        note = partial(_note, reading.deduction)
        builtins = cast(Any, function).__builtins__
        super().__init__(note, reading.members, code, function.__globals__, builtins)
        self._reading, self._function, self._variables = reading, function, variables
        self._forgotten: set[str] = set()

    def run_all(self) -> None:
        self.run(self.program.steps)
        if self.program.catches:
            self.note((ANY, SIGNAL, facts.CATCHES))
        if self.program.hides_variables:
            self.escape_all(self._variables.values())
        for code in inner_codes(self.code):
            shared = {name: self._value_of(name) for name in code.co_freevars}
            _StaticReader(self._reading, code, self._function, shared).run_all()

    def read_variable(self, name: str) -> Any:
        if name in self.code.co_freevars:
            self.note((self.owner, facts.CELL, name))
        return self._value_of(name)

    def _value_of(self, name: str) -> Any:
        value = self.fetch(None, name, self._variables.get(name, UNKNOWN))
        return self.escape_all([value]) if name in self.program.shifting else value

    def assign(self, name: str, value: Any) -> None:
        if name in self.program.shifting:
            self.escape(None, value)
        else:
            self._variables[name] = value

    def fetch(self, holder: Any, key: Any, value: Any) -> Any:
        deduction = self._reading.deduction
        if holder is not None and type(key) is str:
            if key in self._forgotten:
                return UNKNOWN
            if deduction.is_new((id(self), key), keep=self):
                forget = partial(self._forget, key)
                deduction.when(_assignment(key), partial(deduction.if_unwatched, forget))
        return UNKNOWN if value is ABSENT or (self._reading.is_loose and is_plain(value)) else value

    def _forget(self, key: str) -> None:
        """Some code assigns to it, so it may hold another value by the time this reads it."""
        self._forgotten.add(key)
        self.run_all()

    def write(self, holder: Any, key: Any) -> None:
        self._reading.written.add(key)
        if type(key) is str:
            self.note((ANY, SIGNAL, _assignment(key)))

    def guess(self, fact: Fact) -> None:
        self.note((ANY, SIGNAL, facts.OPEN))
        self._reading.deduction.if_unwatched(partial(self.note, fact))

    def mention(self, name: str, is_probe: bool = False) -> None:
        """If it is absent, a handler anywhere may go on. A watch would see the error."""
        super().mention(name, is_probe)
        deduction = self._reading.deduction
        if not is_probe and deduction.is_new((facts.CATCHES, name)):
            probe = partial(deduction.if_unwatched, partial(self.note, (ANY, facts.PROBE, name)))
            deduction.when(facts.CATCHES, probe)

    def test_class(self, value: Any, kind: Any) -> None:
        is_known = value is not UNKNOWN and not issubclass(type(value), type)
        self.note((id(kind), facts.CLASS_TEST, type(value) if is_known else None))

    def relies_on(self, source: str) -> bool:
        return source in self.code.co_consts

    def enter(
        self, function: FunctionType, positional: Sequence[Any], named: dict[str, Any]
    ) -> None:
        if not self._reading.origins.is_followed_function(function):
            self.note((id(function), facts.ESCAPED, None))
            self.escape_all([*positional, *named.values()])
            return
        code = function.__code__
        bound = dict(zip(code.co_varnames[: code.co_argcount], positional, strict=False))
        self.escape_all(positional[code.co_argcount :])
        keywords = code.co_varnames[
            code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount
        ]
        for name, value in named.items():
            if name in keywords:
                bound[name] = value
            else:
                self.escape(None, value)
        program = program_of(code)
        known = {n: v for n, v in bound.items() if v is not UNKNOWN and program.may_read(n)}
        self._reading.read(function, known)

    def escape(self, _: Any, value: Any) -> None:
        """A function that escapes may be called with anything."""
        kind = type(value)
        if kind is FunctionType:
            self.enter(value, (), {})
        elif kind is staticmethod or kind is classmethod:
            self.escape(None, value.__func__)
        elif issubclass(kind, property):
            self.escape_all([value.fget, value.fset, value.fdel])
        super().escape(None, value)


def _assignment(key: str) -> str:
    """The signal that code assigns to a global, an attribute or an item of this name."""
    return f"<assigned {key}>"


def _note(deduction: Deduction, fact: Fact) -> None:
    """Only a compiler that runs the code can turn a tensor's elements into constants."""
    if fact[1] is not facts.ELEMENTS:
        deduction.note(fact)


def contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def _nothing() -> None: ...
