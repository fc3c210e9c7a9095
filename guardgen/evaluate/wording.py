"""A miss in words that a person can act on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from guardgen.errors import Position
from guardgen.evaluate import array_words, claims
from guardgen.evaluate.claims import Miss, Raised
from guardgen.evaluate.display import clipped, joined, show, show_frozen, type_name
from guardgen.evaluate.operands import Operands
from guardgen.runtime.access import is_iterator
from guardgen.runtime.identity import is_dead
from guardgen.runtime.misses import typed
from guardgen.spec import checks
from guardgen.spec.arrays import ArrayCheck
from guardgen.spec.checks import Check, Operand, Use
from guardgen.spec.expression import NOT_LITERAL, to_text


@dataclass(frozen=True)
class Reason:
    """Why an entry does not hold. It is only text, so it keeps nothing alive."""

    source: str
    expected: str
    actual: str
    at: Position | None = None
    options: tuple[Reason, ...] = ()  # why each option of an `any_of` failed
    message: str | None = None  # the spec's own words for it

    def __str__(self) -> str:
        place = f"  ({self.at.file}:{self.at.line})" if self.at else ""
        lines = [f"{self.source}: expected {self.expected}, got {self.actual}{place}"]
        if self.message:
            lines.insert(0, self.message)
        for option in self.options:
            lines.append("- " + str(option).replace("\n", "\n  "))
        return "\n".join(lines)


def expected_words(check: Check) -> str:
    return _expected(check, (clipped(operand.expression.text) for operand in check.operands()))


def actual_code(check: Check) -> str:
    """Python that says what a check found in the value `it`."""
    match check:
        case checks.Type() | checks.IsInstance() | ArrayCheck():
            return "kind(it)"
        case checks.Equals() | checks.In():
            return "typed(it)"
        case checks.Len():
            return "len(it)"
        case checks.Keys():
            return "shown(list(it) if hasattr(it, 'keys') else it)"
    return "shown(it)"


def reason_for(miss: Miss, operands: Operands) -> Reason:
    return replace(_reason(miss, operands), message=miss.message)


def _reason(miss: Miss, operands: Operands) -> Reason:
    check, actual, source = miss.claim.check, miss.actual, to_text(miss.claim.source)
    expected = _expected(check, (_operand(each, operands[each]) for each in check.operands()))
    if type(actual) is Raised:
        origin = to_text(actual.read) if actual.read else source
        found = show(actual) if origin == source else f"{show(actual)} (from {origin})"
        return Reason(source, expected, found, check.at)
    if isinstance(check, checks.AnyOf):
        options = tuple(reason_for(option, operands) for option in actual)
        return Reason(source, expected, "none that does", check.at, options)
    if isinstance(check, claims.HasSize):
        source = check.measure.format(source)
    return Reason(source, expected, _actual(check, actual), check.at)


def _operand(operand: Operand, value: Any) -> str:
    """As written, with what it evaluated to where the text does not tell."""
    text = clipped(operand.expression.text)
    if operand.use is Use.HELD and is_dead(value):
        return f"{text} (which no longer exists)"
    if operand.use in (Use.HELD, Use.VALUE) or operand.expression.literal is not NOT_LITERAL:
        return text
    shown = show_frozen(value) if operand.use is Use.FROZEN else show(value)
    return text if shown == text else f"{text} (which was {shown})"


def _expected(check: Check, operands: Iterable[str]) -> str:
    wanted = joined(operands)
    match check:
        case claims.Readable() | checks.Access():
            return "to be readable"
        case claims.Differs(other):
            return f"another object than {to_text(other)}"
        case claims.Holds():
            return "true"
        case claims.HasSize(_, size, value):
            return size.text if size.text == show(value) else f"{size} = {show(value)}"
        case checks.Type():
            return f"exactly the type {wanted}"
        case checks.IsInstance():
            return f"an instance of {wanted}"
        case checks.Is(operand):
            return f"the very object {wanted}" if operand.literal is NOT_LITERAL else wanted
        case checks.IsNot():
            return f"anything but {wanted}"
        case checks.Equals():
            return wanted
        case checks.In():
            return f"one of [{wanted}]"
        case checks.Len(size):
            return f"length {size}"
        case checks.Keys():
            return f"a mapping with the keys {wanted} in that order"
        case checks.HasAttr(names):
            return f"the attribute {' and '.join(names)}"
        case checks.NoAttr(names):
            return f"no attribute {' or '.join(names)}"
        case checks.Contains():
            return f"a container with {wanted}"
        case checks.Lacks():
            return f"a container without {wanted}"
        case checks.Truthy(expected):
            return "a truthy value" if expected else "a falsy value"
        case checks.Repr(text):
            return f"the repr {show(text)}"
        case checks.Each():
            return "items to check"
        case checks.AnyOf(options):
            return f"one of {len(options)} options to hold"
        case _ if isinstance(check, array_words.Worded):
            return array_words.expected(check)
    raise AssertionError(f"{type(check).__name__} has no words")


def _actual(check: Check, actual: Any) -> str:
    match check:
        case claims.Differs():
            return f"the same one, {show(actual)}"
        case claims.Holds():
            inputs = {to_text(source): show(value) for source, value in actual}
            values = joined(f"{source} = {value}" for source, value in inputs.items())
            return f"false with {values}" if values else "false"
        case checks.Type() | checks.IsInstance():
            return type_name(actual)
        case checks.Equals() | checks.In():
            return typed(actual)
        case checks.Keys():
            return _keys(actual)
        case checks.NoAttr():
            return f"an object with {actual}"
        case checks.Contains() | checks.Lacks() if is_iterator(actual):
            return f"a {type_name(type(actual))}, which is an iterator and would be consumed"
        case _ if isinstance(check, array_words.Worded):
            return array_words.found(check, actual)
    return show(actual)


def _keys(value: Any) -> str:
    try:
        if isinstance(value, Mapping):
            return f"the keys [{joined(map(show, value))}]"
    except Exception:
        return show(value)
    return f"a {type_name(type(value))}"
