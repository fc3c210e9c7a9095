"""Records guards while a tracer runs."""

from __future__ import annotations

import ast
import builtins
import inspect
import keyword
import sys
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from guardgen.evaluate.display import show
from guardgen.evaluate.scope import Scope
from guardgen.guards.clauses import Clause, substituted
from guardgen.guards.externs import Extern, Externs
from guardgen.guards.guardset import GuardSet
from guardgen.guards.ordering import grouped
from guardgen.guards.plain import is_plain, literal_for
from guardgen.guards.simplify import simplified
from guardgen.guards.trace import Trace
from guardgen.names import identifier
from guardgen.spec.checks import Lacks, Use
from guardgen.spec.expression import Expression
from guardgen.spec.model import RESERVED, Parameter, ParameterKind

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T", bound=Trace)


class BaseBuilder(Generic[T]):
    """The guards for one call of a function. Equal guards are stored once.

    `arguments` has a trace for each parameter: the locals of the frame as it starts. The builder
    keeps what it has seen alive until the end of its `with` block.
    """

    def __init__(
        self,
        fn: Callable[..., Any],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
        pool: Externs | None = None,
    ) -> None:
        signature = inspect.signature(fn, follow_wrapped=False)
        bound = signature.bind(*args, **kwargs or {})
        bound.apply_defaults()
        self.fn = fn
        self.name = _frame_name(fn)
        self._pool = pool or Externs()
        self._pool.reserve([self.name, *signature.parameters])
        self._objects: dict[str, Extern] = {}
        self._alive: list[Any] = []  # so that no id is reused while guards are being recorded
        self._clauses: dict[Clause, None] = {}
        self._checkpoints: list[int] = []
        self.parameters = tuple(map(self._parameter, signature.parameters.values()))
        collectors = (p.name for p in self.parameters if p.kind is ParameterKind.VAR_KEYWORD)
        self.keywords = next(collectors, None)  # the name of `**kwargs`
        self.arguments = {
            name: self._trace(_name(name), value) for name, value in bound.arguments.items()
        }

    def _trace(self, source: Expression, value: Any) -> T:
        """A trace of the class that this builder deals in."""
        raise NotImplementedError

    def constant(self, value: Any, hint: str = "constant") -> T:
        """A trace that always gives this value, which the guards keep alive. A trace is itself."""
        if issubclass(type(value), Trace):
            return value  # type: ignore[no-any-return]
        if is_plain(value) and (literal := literal_for(value)):
            return self._trace(literal, value)
        return self._trace(self.extern(value, Use.VALUE, hint), value)

    def function(self) -> T:
        return self.constant(self.fn, "fn")

    def global_name(self, name: str, function: T | None = None) -> T:
        """A global of the function, or a builtin, with the guard that no global hides it.

        Raises NameError, as the function would, with the guards that keep the name undefined.
        """
        function = function or self.function()
        for attribute in ("__globals__", "__builtins__"):
            namespace = self.namespace(function, attribute)
            if name in namespace.value:
                return namespace.item(name).at(name)
            namespace.check(Lacks((Expression.constant(name),)))
        raise NameError(f"name {name!r} is not defined")

    def cell(self, name: str, function: T | None = None) -> T:
        """A variable of an enclosing function. Raises ValueError if it is not assigned."""
        function = function or self.function()
        if name not in (names := function.value.__code__.co_freevars):
            raise NameError(f"{function.value.__qualname__} has no free variable {name!r}")
        cell = function.attr("__closure__").item(names.index(name))
        return cell.attr("cell_contents").at(name)

    def call(self, function: Callable[..., Any], *arguments: Any) -> T:
        """A custom trace: the function is called by every check, with these traces or constants."""
        name = getattr(function, "__name__", "function")
        callee = self.constant(function, name)
        traces = [self.constant(argument) for argument in arguments]
        source = _name(name) if self.is_builtin(name, function) else callee.source
        tree = ast.Call(source.tree, [trace.source.tree for trace in traces], [])
        value = callee.value(*[trace.value for trace in traces])
        return callee.then(tree, value, f"{name}({', '.join(trace.path for trace in traces)})")

    def operation(self, expression: str, /, **operands: Any) -> T:
        """An expression of the spec language over traces or constants, as in `"n % 8 == 0"`."""
        parsed = Expression.parse(expression)
        traces = {name: self.constant(operand) for name, operand in operands.items()}
        for name in parsed.names.difference(traces).intersection(self.arguments):
            traces[name] = self.arguments[name]
        value = Scope({name: trace.value for name, trace in traces.items()}).value(parsed.tree)
        source = substituted(parsed, {name: trace.source for name, trace in traces.items()})
        return self._trace(source, value).folded()

    def distinct(self, *traces: Trace) -> None:
        """Require that the traces give different objects, as they do now."""
        if len({id(trace.value) for trace in traces}) < len(traces):
            raise ValueError(f"{', '.join(trace.path for trace in traces)} are not all different")
        if len(traces) > 1:
            self.add(tuple(trace.source for trace in traces))

    def inline(self, callee: GuardSet, /, **arguments: Any) -> None:
        """Add a callee's guards, with these traces or constants in the place of its parameters."""
        sources = {}
        for name, extern in callee.objects.items():
            sources[name] = self._mention(self._pool.adopt(extern))
        defaults = {p.name: substituted(p.default, sources) for p in callee.parameters}
        if unknown := sorted(arguments.keys() - defaults.keys()):
            raise TypeError(f"{callee.name} has no parameter {unknown[0]!r}")
        for name, default in defaults.items():
            source = self.constant(arguments[name]).source if name in arguments else default
            if source is None:
                raise TypeError(f"inlining {callee.name} needs a trace for {name!r}")
            sources[name] = source
        for name in self.arguments.keys() & vars(builtins).keys() - sources.keys():
            sources[name] = self.extern(vars(builtins)[name], Use.VALUE, name)
        for clause in callee.clauses:
            self.add(substituted(clause, sources))

    def checkpoint(self) -> None:
        """Start a speculation, which `rollback` or `commit` ends. They nest."""
        self._checkpoints.append(len(self._clauses))

    def rollback(self) -> None:
        """Forget the guards since the latest checkpoint."""
        checkpoint = self._pop()
        while len(self._clauses) > checkpoint:
            self._clauses.popitem()

    def commit(self) -> None:
        """Keep the guards since the latest checkpoint."""
        self._pop()

    def finish(self) -> GuardSet:
        """The guards so far, without the constant and the redundant ones."""
        clauses = grouped(simplified(self.recorded()))
        return GuardSet(self.name, self.parameters, (), self._objects).with_clauses(clauses)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Let go of every traced value now. Traces refer back to their builder, in cycles."""
        vars(self).clear()

    def add(self, clause: Clause) -> None:
        self._clauses[clause] = None

    def speculated(self) -> list[Clause]:
        """The clauses since the latest checkpoint."""
        count = len(self._clauses) - self._checkpoints[-1]
        latest = reversed(self._clauses)
        return [next(latest) for _ in range(count)][::-1]

    def extern(self, value: Any, use: Use, hint: str, is_local: bool = False) -> Expression:
        """`is_local` is for a value that another process need not agree on."""
        self._alive.append(value)
        return self._mention(self._pool.named(value, use, hint, is_local))

    def is_constant(self, trace: Trace) -> bool:
        return trace.source.text in self._objects

    def is_builtin(self, name: str, value: Any) -> bool:
        """Whether the spec can call the value by this name."""
        return vars(builtins).get(name) is value and name not in self.arguments

    def __len__(self) -> int:
        return len(self._clauses)

    def recorded(self) -> list[Clause]:
        """The clauses so far, before `finish` simplifies them."""
        return list(self._clauses)

    def _is_pinned(self, trace: T) -> bool:
        """Whether the guards so far allow no other object in this one's place."""
        return False

    def _mention(self, extern: Extern) -> Expression:
        self._objects[extern.name] = extern
        return _name(extern.name)

    def _pop(self) -> int:
        if not self._checkpoints:
            raise RuntimeError("there is no checkpoint to end")
        return self._checkpoints.pop()

    def _parameter(self, parameter: inspect.Parameter) -> Parameter:
        if parameter.default is parameter.empty:
            return Parameter(parameter.name, parameter.kind)
        default = self.constant(parameter.default, f"default_{parameter.name}")
        return Parameter(parameter.name, parameter.kind, default.source)

    def namespace(self, function: T, attribute: str) -> T:
        """Named directly where it cannot be another, and where holding it keeps nothing alive."""
        if not isinstance(function.value, FunctionType):
            raise TypeError(f"{show(function.value)} is no Python function, so it has no globals")
        namespace = getattr(function.value, attribute)
        module = sys.modules.get(namespace.get("__name__"))
        is_lasting = getattr(module, "__dict__", None) is namespace
        if self.is_constant(function) or (is_lasting and self._is_pinned(function)):
            return self.constant(namespace, "G" if attribute == "__globals__" else "B")
        return function.attr(attribute)


class Builder(BaseBuilder[Trace]):
    """For a tracer that chooses every guard itself."""

    def _trace(self, source: Expression, value: Any) -> Trace:
        return Trace(self, source, value, source.text)


def _name(name: str) -> Expression:
    return Expression(name, ast.Name(name, ast.Load()))


def _frame_name(fn: Callable[..., Any]) -> str:
    name = identifier(str(getattr(fn, "__name__", "call")))
    return "call" if name in RESERVED or keyword.iskeyword(name) else name
