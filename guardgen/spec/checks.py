"""The checks of the language. A class's docstring says when the check holds."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from guardgen.errors import Position
from guardgen.spec.expression import VALUE, Expression


class Use(enum.Enum):
    """How an operand's value is kept."""

    VALUE = enum.auto()  # as it is
    HELD = enum.auto()  # weakly, to compare by identity
    FROZEN = enum.auto()  # as a snapshot, to compare strictly
    COPIED = enum.auto()  # as a copy, to hand to Python's `in`


class Operand(NamedTuple):
    """An expression that is evaluated once, at import or at `bind`."""

    use: Use
    expression: Expression


Size = Expression
"""An int, `_`, `...`, a new name that binds a symbol, or an expression over known names."""


@dataclass(frozen=True)
class Check:
    """Something that a value must satisfy."""

    key: ClassVar[str]
    at: Position | None = field(default=None, compare=False, repr=False, kw_only=True)

    def operands(self) -> tuple[Operand, ...]:
        """This check's own operands, without those of checks nested in it."""
        return ()

    def expressions(self) -> tuple[Expression, ...]:
        """What this check itself evaluates on every call."""
        return ()

    def nested(self) -> tuple[Check, ...]:
        return ()


def walk(checks: tuple[Check, ...]) -> Iterator[Check]:
    """Every check, nested ones too, in the order written."""
    for check in checks:
        yield check
        yield from walk(check.nested())


@dataclass(frozen=True)
class OperandCheck(Check):
    """A check against one operand."""

    use: ClassVar[Use]
    operand: Expression

    def operands(self) -> tuple[Operand, ...]:
        return (Operand(self.use, self.operand),)


@dataclass(frozen=True)
class ItemsCheck(Check):
    """A check against a list of data."""

    use: ClassVar[Use]
    items: tuple[Expression, ...]

    def operands(self) -> tuple[Operand, ...]:
        return tuple(Operand(self.use, item) for item in self.items)


@dataclass(frozen=True)
class NamesCheck(Check):
    """A check against a list of names."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class FlagCheck(Check):
    """A check against true or false."""

    expected: bool


@dataclass(frozen=True)
class SizesCheck(Check):
    """A check against a list of sizes."""

    sizes: tuple[Size, ...]

    def expressions(self) -> tuple[Expression, ...]:
        return self.sizes

    @property
    def open_ended(self) -> bool:
        """Whether a `...` stands for any number of further dimensions."""
        return any(size.literal is ... for size in self.sizes)

    def by_axis(self) -> list[tuple[int, Size]]:
        """Each size with its axis. Those after a `...` count from the end."""
        axes, shift = [], 0
        for place, size in enumerate(self.sizes):
            if size.literal is ...:
                shift = len(self.sizes)
            else:
                axes.append((place - shift, size))
        return axes


@dataclass(frozen=True)
class Access(Check):
    """The source can be continued by this path, and the checks hold for what it reaches."""

    path: Expression  # starts from the name VALUE
    checks: tuple[Check, ...]

    @property
    def suffix(self) -> str:
        return self.path.text.removeprefix(VALUE)

    def expressions(self) -> tuple[Expression, ...]:
        return (self.path,)

    def nested(self) -> tuple[Check, ...]:
        return self.checks


class Type(OperandCheck):
    """The value's type is exactly this one."""

    key, use = "type", Use.HELD


class IsInstance(OperandCheck):
    """The value is an instance of this class, or of one in this tuple."""

    key, use = "isinstance", Use.VALUE


class Is(OperandCheck):
    """The value is this very object."""

    key, use = "is", Use.HELD


class IsNot(OperandCheck):
    """The value is not this very object."""

    key, use = "is_not", Use.HELD


class Equals(OperandCheck):
    """The value is strictly equal to this data."""

    key, use = "equals", Use.FROZEN


class In(ItemsCheck):
    """The value is strictly equal to one of these."""

    key, use = "in", Use.FROZEN


class Keys(ItemsCheck):
    """The value is a mapping with exactly these keys, in this order."""

    key, use = "keys", Use.FROZEN

    def operands(self) -> tuple[Operand, ...]:
        return (Operand(self.use, Expression.list_of(self.items)),)


class Contains(ItemsCheck):
    """Each of these is in the value, which is no iterator."""

    key, use = "contains", Use.COPIED


class Lacks(ItemsCheck):
    """None of these is in the value, which is no iterator."""

    key, use = "lacks", Use.COPIED


class HasAttr(NamesCheck):
    """The value has all of these attributes."""

    key = "has_attr"


class NoAttr(NamesCheck):
    """The value has none of these attributes."""

    key = "no_attr"


class Truthy(FlagCheck):
    """`bool(value)` is this."""

    key = "truthy"


@dataclass(frozen=True)
class Len(Check):
    """`len(value)` is this size."""

    key = "len"
    size: Size

    def expressions(self) -> tuple[Expression, ...]:
        return (self.size,)


@dataclass(frozen=True)
class Repr(Check):
    """`repr(value)` is this string."""

    key = "repr"
    text: str


@dataclass(frozen=True)
class Each(Check):
    """These checks hold for every item of a list, tuple or set, or every value of a dict."""

    key = "each"
    checks: tuple[Check, ...]

    def nested(self) -> tuple[Check, ...]:
        return self.checks


@dataclass(frozen=True)
class AnyOf(Check):
    """One of these groups of checks holds."""

    key = "any_of"
    options: tuple[tuple[Check, ...], ...]

    def nested(self) -> tuple[Check, ...]:
        return tuple(check for option in self.options for check in option)


class Optional(FlagCheck):
    """If true, None passes, and only other values get the checks beside this one."""

    key = "optional"


@dataclass(frozen=True)
class Message(Check):
    """The reason to give when the checks beside this fail. `{name}` is a parameter or a symbol."""

    key = "message"
    text: str


def is_optional(group: tuple[Check, ...]) -> bool:
    return any(type(check) is Optional and check.expected for check in group)


def message_of(group: tuple[Check, ...]) -> str | None:
    return next((check.text for check in group if type(check) is Message), None)


ALL_OF = "all_of"
"""The key of a list of groups of checks, which are read as if written in its place."""

CHECKS: tuple[type[Check], ...] = (
    *(Type, IsInstance, Is, IsNot, Equals, In, Len, Keys, HasAttr, NoAttr),
    *(Contains, Lacks, Truthy, Repr, Each, AnyOf, Optional, Message),
)
