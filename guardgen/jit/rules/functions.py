"""Python functions: their code, and the globals, cells and imports that it reads."""

import sys
from functools import cached_property, partial
from types import FunctionType

from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, FOREIGN, TRUSTING
from guardgen.jit.reading import facts
from guardgen.jit.reading.changes import Change
from guardgen.jit.reading.origins import Role, is_stranger, role_of_function
from guardgen.jit.reading.program import family
from guardgen.jit.reading.static import contents
from guardgen.jit.reading.watch import Record
from guardgen.jit.registry import register
from guardgen.jit.rules.ambient import guard_ambient
from guardgen.jit.rules.attributes import Attributes
from guardgen.jit.rules.modules import guard_lookups
from guardgen.jit.rules.namespaces import home_of, slot_of
from guardgen.members import ABSENT

_LABELS = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__annotations__"),
    *("__defaults__", "__kwdefaults__"),
)


@register(FunctionType)
def guard_function(trace: Trace) -> None:
    is_followed = trace.builder.origins.is_followed_function(trace.value)
    pin = trace.policy.objects or not is_followed
    trace = trace.under(ENVIRONMENT if is_followed else FOREIGN)
    if not pin:
        trace.guard_type()
    if trace.visit(pin):
        function = _Function(trace)
        function.guard_reads()
        if is_followed:
            function.guard_own(pin)
        else:
            function.guard_librarys()


class _Function:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._builder = trace, trace.builder
        self._deduction = trace.builder.deduction
        self._code = trace.value.__code__
        self._has_early_cells: set[str] = set()

    def guard_reads(self) -> None:
        deduction = self._deduction
        self._trace.attr("__code__").guard_identity()
        for code in family(self._code):
            deduction.on(code, facts.GLOBAL, self._guard_global)
            deduction.on(code, facts.CELL, self._guard_cell)
            deduction.on(code, facts.IMPORT, self._guard_import)
            deduction.on(code, facts.CELL_CHANGED, self._note_changed_cell)
            deduction.on(code, facts.RAN, self._recall)
        for kind in (facts.NAME, facts.PATTERN, facts.ESCAPED):
            self._trace.on(kind, lambda _: self._guard_attributes())
        self._trace.on(facts.NAME, self._guard_cells)

    def _guard_cells(self, attribute: str) -> None:
        for name in self._code.co_freevars if attribute == "__closure__" else ():
            self._guard_cell(name, escapes=True)

    def _guard_attributes(self) -> None:
        if self._deduction.is_new((id(self._trace.value), Attributes)):
            Attributes(self._trace).guard_uses()

    def guard_own(self, is_pinned: bool) -> None:
        self._guard_defaults(is_pinned)
        self._trace.under(TRUSTING).guard_if_named(*_LABELS)
        self._builder.roots += [
            self._trace.value.__globals__,
            dict.fromkeys(self._code.co_freevars),
        ]

    def guard_librarys(self) -> None:
        """Its code is not read, but it may have a function of the user's in its closure."""
        function, deduction = self._trace.value, self._deduction
        guard_ambient(self._trace)
        deduction.signal(facts.OPEN)
        deduction.signal(facts.LIBRARY)
        if is_stranger(function.__globals__.get("__name__")):
            deduction.signal(facts.STRANGER)
        self._trace.on(facts.NAME, self._guard_label)
        if self._builder.is_constant(self._trace):
            self._guard_defaults(is_pinned=True)
        if role_of_function(function) is Role.RECORDED:
            self._trace.on(facts.ESCAPED, lambda _: self._guard_closure())
        elif wrapped := vars(function).get("__wrapped__"):  # by another JIT, which is not entered
            self._trace.attr("__wrapped__").at(getattr(wrapped, "__name__", "wrapped")).guard()

    def _guard_label(self, name: str) -> None:
        if name in _LABELS:
            self._trace.attr(name).guard()

    def _guard_closure(self) -> None:
        for name, cell in zip(
            self._code.co_freevars, self._trace.value.__closure__ or (), strict=True
        ):
            guard = partial(self._guard_cell, name, escapes=True)
            if callable(contents(cell)):
                guard()
            else:
                self._deduction.if_unwatched(guard)

    def _recall(self, record: Record) -> None:
        if record.code is self._code and self._trace.policy.foreign:
            self._guard_defaults(is_pinned=True)
        self._builder.reading.recall(record)

    def _guard_defaults(self, is_pinned: bool) -> None:
        """Where the function is the one under capture, what it lacks cannot matter to this call."""
        is_root = self._builder.is_constant(self._trace)
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(self._trace.value, name) is None and (is_root or is_pinned):
                continue
            defaults = self._trace.attr(name)
            if not is_root:
                defaults.guard()
            elif isinstance(defaults.value, tuple):  # their state is guarded as the arguments'
                defaults.guard_identity()
            else:
                defaults.guard_length()
                for key in defaults.value:
                    defaults.item(key).guard_identity()

    @cached_property
    def _globals(self) -> tuple[Trace, str]:
        """With what to put before a name in its path."""
        trace = self._trace
        home = home_of(trace, trace.value.__globals__) if trace.policy.foreign else None
        namespace = home.attr("__dict__") if home else self._builder.namespace(trace, "__globals__")
        found = namespace.under(trace.policy), f"{home.path}." if home else ""
        guard_lookups(*found)
        return found

    def _guard_global(self, name: str) -> None:
        namespace, prefix = self._globals
        found = slot_of(namespace, name, prefix + name)
        if name not in namespace.value:
            trace = self._trace
            home = home_of(trace, trace.value.__builtins__) if prefix else None
            builtins = (
                home.attr("__dict__") if home else self._builder.namespace(trace, "__builtins__")
            )
            found = slot_of(builtins.under(FOREIGN), name, name)
        if found:
            found.guard_uses()

    def _guard_cell(self, name: str, escapes: bool = False) -> None:
        if name not in self._code.co_freevars:
            return
        if self._builder.settling.watch is None:
            self._has_early_cells.add(name)
        cell = self._trace.attr("__closure__").item(self._code.co_freevars.index(name))
        if _is_assigned(cell.value):
            found = cell.attr("cell_contents").at(name)
            (found.guard if escapes else found.guard_uses)()
        else:
            cell.apply(_is_assigned).guard_identity()

    def _note_changed_cell(self, name: str) -> None:
        is_read = any(self._deduction.knows(code, facts.CELL, name) for code in family(self._code))
        if is_read and name in self._code.co_freevars and name not in self._has_early_cells:
            self._builder.settling.changed[name] = Change.BY_THE_CALL

    def _guard_import(self, name: str | None, may_wait: bool = True) -> None:
        """With None, it is a module whose name is not known."""
        modules = self._builder.constant(sys.modules, "modules").under(self._trace.policy)
        if name is None:
            for each in list(sys.modules):
                if self._builder.origins.is_followed(each):
                    modules.item(each).at(each).guard()
        elif name in sys.modules:
            found = modules.item(name).at(name)
            (found.guard_uses if may_wait else found.guard)()
        elif may_wait:  # for the compiler to run the import
            self._deduction.when(facts.COMPILED, partial(self._guard_import, name, may_wait=False))
        else:
            modules.guard_absent(name)


def _is_assigned(cell: object) -> bool:
    return contents(cell) is not ABSENT
