"""A miss in words that a person can act on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from guardgen.errors import Position
from guardgen.evaluate import claims
from guardgen.evaluate.claims import Miss, Raised
from guardgen.evaluate.display import clipped, joined, show, show_frozen, type_name
from guardgen.evaluate.operands import Operands
from guardgen.runtime.access import is_iterator
from guardgen.runtime.identity import is_dead
from guardgen.runtime.misses import typed
from guardgen.runtime.parts import derives
from guardgen.spec import arrays, checks
from guardgen.spec.checks import Check, Operand, Use
from guardgen.spec.expression import NOT_LITERAL, to_text

_WORDED = (arrays.ArrayCheck, *arrays.Paddle.allowed)  # these may find words in place of a value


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


def actual_code(check: Check, whole: Check) -> str:
    """Python that says what a check, or a field of the `whole` check, found in the value `it`."""
    match check:
        case checks.Type() | checks.IsInstance():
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
        case arrays.Numpy():
            return "a NumPy array"
        case arrays.ArrayCheck() if check.is_distributed:
            return "a distributed tensor"
        case arrays.ArrayCheck() if check.asks_for_unallocated:
            return "an unallocated tensor"
        case arrays.Torch():
            return "a dense torch tensor"
        case arrays.Paddle():
            return "a dense Paddle tensor"
        case arrays.MindSpore():
            return "a MindSpore tensor"
        case arrays.Array():
            return "an array with a shape and a dtype"
        case arrays.Dtype(names):
            return f"dtype {' or '.join(names)}"
        case checks.SizesCheck(sizes):
            return f"{check.key} [{', '.join(size.text for size in sizes)}]"
        case checks.FlagCheck(expected):
            return f"{check.key}={expected}"
        case arrays.Device() | arrays.Mesh() | arrays.Placements():
            return f"{check.key} {check}"
        case arrays.Aligned(multiple):
            return f"data at a multiple of {multiple} bytes"
        case arrays.DispatchKeys(bits):
            return f"dispatch keys {bits:#x}"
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
        case arrays.ArrayCheck() if isinstance(actual, type):
            return _wrong_array(check, actual)
        case _ if isinstance(check, _WORDED) and isinstance(actual, str):
            return actual
        case arrays.Strides():
            return f"an array of rank {len(actual)}"
        case checks.FlagCheck() if not isinstance(check, checks.Truthy):
            return f"{check.key}={actual}"
        case arrays.Aligned():
            return f"data {actual} bytes past one"
        case arrays.DispatchKeys():
            return f"dispatch keys {actual:#x}"
    return show(actual)


def _keys(value: Any) -> str:
    try:
        if isinstance(value, Mapping):
            return f"the keys [{joined(map(show, value))}]"
    except Exception:
        return show(value)
    return f"a {type_name(type(value))}"


def _wrong_array(check: arrays.ArrayCheck, kind: type) -> str:
    if derives(kind, check.key, "ndarray" if isinstance(check, arrays.Numpy) else "Tensor"):
        return f"the subclass {type_name(kind)} (add `type` or `isinstance` to admit it)"
    return type_name(kind)
