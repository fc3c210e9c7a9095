"""A spec as frozen values. YAML, capture and the hosts all produce this and nothing else."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, TypeAlias

from guardgen.errors import Position
from guardgen.spec.arrays import ArrayCheck
from guardgen.spec.checks import Check, Operand, Use, walk
from guardgen.spec.expression import Expression

VERSION: Final = 1
"""The version of the spec format."""

RESERVED: Final = ("bind", "dispatch", "ENTRIES")
"""Names that every generated module may define."""

NODE_KEYS: Final = ("name", "guards", "distinct", "where", "returns", "message", "entries")

ParameterKind: TypeAlias = inspect._ParameterKind

_STARS = {ParameterKind.VAR_POSITIONAL: "*", ParameterKind.VAR_KEYWORD: "**"}


@dataclass(frozen=True)
class Guard:
    """A source, and the checks that its value must pass."""

    source: Expression
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Condition(Expression):
    """An item of `where` that has a message of its own."""

    message: str = ""


@dataclass(frozen=True)
class Node:
    """Guards, then `distinct`, then `where`, then the entries below. Without those, an entry."""

    name: str | None = None
    guards: tuple[Guard, ...] = ()
    distinct: tuple[Expression, ...] = ()
    where: tuple[Expression, ...] = ()
    entries: tuple[Node, ...] | None = None
    at: Position | None = field(default=None, compare=False, repr=False)
    returns: Expression | None = None  # for each entry below that has no nearer one
    message: str | None = None  # for each failure here or below that has no nearer one

    def walk(self) -> Iterator[Node]:
        """This node and all below it, depth first."""
        yield self
        for child in self.entries or ():
            yield from child.walk()


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ParameterKind = ParameterKind.POSITIONAL_OR_KEYWORD
    default: Expression | None = None


@dataclass(frozen=True)
class Frame:
    """One generated function."""

    name: str
    parameters: tuple[Parameter, ...]
    root: Node
    raises: Expression | None = None

    def count(self, kind: ParameterKind) -> int:
        return sum(parameter.kind is kind for parameter in self.parameters)

    def signature(self, default: Callable[[Expression], str] = str, annotation: str = "") -> str:
        """The parameters as Python writes them, without the parentheses."""
        suffix, equals = (f": {annotation}", " = ") if annotation else ("", "=")
        parts = [_STARS.get(p.kind, "") + p.name + suffix for p in self.parameters]
        for place, parameter in enumerate(self.parameters):
            if parameter.default:
                parts[place] += equals + default(parameter.default)
        kinds = [parameter.kind for parameter in self.parameters]
        if ParameterKind.KEYWORD_ONLY in kinds and ParameterKind.VAR_POSITIONAL not in kinds:
            parts.insert(kinds.index(ParameterKind.KEYWORD_ONLY), "*")
        if count := self.count(ParameterKind.POSITIONAL_ONLY):
            parts.insert(count, "/")
        return ", ".join(parts)

    def arguments(self) -> str:
        """The parameters as a call passes them on."""
        keyword = ParameterKind.KEYWORD_ONLY
        return ", ".join(
            (f"{p.name}=" if p.kind is keyword else _STARS.get(p.kind, "")) + p.name
            for p in self.parameters
        )

    @cached_property
    def entry_names(self) -> tuple[str, ...]:
        entries = (node for node in self.root.walk() if node.entries is None)
        return tuple(entry.name or f"entry_{number}" for number, entry in enumerate(entries))

    @cached_property
    def has_result(self) -> bool:
        """Whether the function returns a value of its own, in place of the entry's number."""
        return any(node.returns for node in self.root.walk())

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """Every check in the frame, nested ones too."""
        guards = (guard for node in self.root.walk() for guard in node.guards)
        return tuple(check for guard in guards for check in walk(guard.checks))

    def operands(self) -> Iterator[Operand]:
        yield from (Operand(Use.VALUE, p.default) for p in self.parameters if p.default)
        if self.raises:
            yield Operand(Use.VALUE, self.raises)
        for check in self.checks:
            yield from check.operands()

    def expressions(self) -> Iterator[Expression]:
        """Everything that a call may evaluate: sources, sizes, conditions and results."""
        for node in self.root.walk():
            yield from (guard.source for guard in node.guards)
            yield from node.distinct
            yield from node.where
            if node.returns:
                yield node.returns
        for check in self.checks:
            yield from check.expressions()


@dataclass(frozen=True)
class Import:
    module: str
    alias: str | None = None

    @property
    def name(self) -> str:
        """The name that the import binds."""
        return self.alias or self.module.partition(".")[0]

    def __str__(self) -> str:
        return f"{self.module} as {self.alias}" if self.alias else self.module


@dataclass(frozen=True)
class Spec:
    """Frames, and the names that their expressions may use."""

    frames: tuple[Frame, ...]
    imports: tuple[Import, ...] = ()
    externs: tuple[str, ...] = ()

    @cached_property
    def global_names(self) -> tuple[str, ...]:
        """The names that the imports and externs bind."""
        return tuple(dict.fromkeys([*(i.name for i in self.imports), *self.externs]))

    @cached_property
    def libraries(self) -> frozenset[str]:
        """The array libraries that the checks name, of those whose arrays C reads directly."""
        checks = (check for frame in self.frames for check in frame.checks)
        return frozenset(c.key for c in checks if isinstance(c, ArrayCheck) and c.library.native)

    @cached_property
    def operands(self) -> tuple[Operand, ...]:
        """Each distinct operand, in the order written."""
        return tuple(dict.fromkeys(o for frame in self.frames for o in frame.operands()))

    def dumps(self) -> str:
        """YAML that loads back to an equal spec."""
        from guardgen.spec.dump import dump  # which imports this module

        return dump(self)
