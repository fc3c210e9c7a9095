"""Read a mapping of checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Final

from guardgen.spec import limits
from guardgen.spec.arrays import ARRAY_CHECKS, ArrayCheck
from guardgen.spec.checks import (
    ALL_OF,
    CHECKS,
    Access,
    AnyOf,
    Check,
    Each,
    Equals,
    FlagCheck,
    IsInstance,
    ItemsCheck,
    Len,
    Message,
    NamesCheck,
    OperandCheck,
    Optional,
    Repr,
    Type,
)
from guardgen.spec.model import NODE_KEYS
from guardgen.spec.read.data import read_data, read_data_list
from guardgen.spec.read.expressions import read_path
from guardgen.spec.read.fields import read_field
from guardgen.spec.read.messages import read_message
from guardgen.spec.read.objects import read_class, read_object
from guardgen.spec.read.reader import (
    Refusal,
    closest,
    items_of,
    one_or_more,
    quote,
    suggest,
    text_of,
)
from guardgen.spec.read.scalars import WORDS, read_flag
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.sizes import read_length
from guardgen.spec.read.syntax import identifier
from guardgen.spec.read.values import Mapping, Scalar, Sequence, Value

Library = type[ArrayCheck] | None
"""The array check whose fields are being read, if any."""

_KINDS: Final[dict[Library, dict[str, type[Check]]]] = {
    None: {kind.key: kind for kind in (*CHECKS, *ARRAY_CHECKS)},
    **{library: {kind.key: kind for kind in library.allowed} for library in ARRAY_CHECKS},
}
_SYNONYMS = {"eq": "equals", "==": "equals", "value": "equals", "length": "len", "one_of": "in"}


def read_checks(
    value: Value, scope: Scope, depth: int = 0, library: Library = None
) -> tuple[Check, ...]:
    if not library and _says_optional(value):
        with scope.apart(Optional.key):
            return _read_group(value, scope, depth, library)
    return _read_group(value, scope, depth, library)


def _says_optional(value: Value) -> bool:
    for key, item in value.pairs if isinstance(value, Mapping) else ():
        match key, item:
            case Scalar(text=Optional.key), Scalar(text=text) if WORDS.get(text) is True:
                return True
            case Scalar(text="all_of"), Sequence(items=groups) if any(map(_says_optional, groups)):
                return True
    return False


def _read_group(value: Value, scope: Scope, depth: int, library: Library) -> tuple[Check, ...]:
    if depth > limits.CHECK_DEPTH:
        raise Refusal(f"checks are nested more than {limits.CHECK_DEPTH} deep")
    reader, kinds = scope.reader, _KINDS[library]
    if library:
        pairs = reader.pairs(value, "array fields", "write {dtype: float32}, or {} for any array")
    else:
        pairs = reader.pairs(value, "checks", "write {type: int}, or {} if it only has to be read")
    checks: list[Check] = []
    message = None
    for key, item in pairs:
        if key.text == Message.key and not library:
            message = item  # which may show the symbols of the checks after it
        elif library and (kind := kinds.get(key.text)):
            if field := reader.attempt(read_field, item, kind, scope, library.library):
                checks.append(replace(field, at=reader.position(key)))
        elif kind := kinds.get(key.text):
            if arguments := reader.attempt(_arguments, item, kind, scope, depth):
                checks.append(kind(*arguments, at=reader.position(key)))
        elif key.text == ALL_OF:
            for group in reader.attempt(_groups, item, scope, depth, library, _read_group) or ():
                checks += group
        elif key.text.startswith((".", "[")) and not library:
            path = reader.attempt(read_path, key, scope)
            nested = reader.attempt(read_checks, item, scope, depth + 1)
            if path and nested is not None:
                checks.append(Access(path, nested, at=path.at))
        else:
            reader.refuse(key, _unknown(key.text, library))
            reader.skip(item)
    if message and (text := reader.attempt(read_message, message, scope)):
        checks.append(Message(text, at=reader.position(message)))
    for extra in [check for check in checks if type(check) is Message][1:2]:
        hint = "keep one, or give each group of checks a source of its own"
        reader.refuse(
            message or value,
            Refusal(f"these checks have a second message, {quote(extra.text)}", hint),
        )
    return tuple(checks)


def _arguments(value: Value, kind: type[Check], scope: Scope, depth: int) -> tuple[Any, ...]:
    """What to construct a check from."""
    if kind is Equals:
        return (read_data(value, scope),)
    if kind in (Type, IsInstance):
        return (read_class(value, scope, exact=kind is Type),)
    if issubclass(kind, OperandCheck):
        return (read_object(value, scope, kind.key),)
    if issubclass(kind, ItemsCheck):
        return (read_data_list(value, scope),)
    if issubclass(kind, FlagCheck):
        return (read_flag(value),)
    if issubclass(kind, ArrayCheck):
        return (read_checks(value, scope, depth + 1, kind),)
    if kind is Len:
        return (read_length(value, scope),)
    if kind is Repr:
        return (text_of(value, "a string", "put the text in quotes"),)
    if kind is Each:
        with scope.apart(kind.key):
            return (read_checks(value, scope, depth + 1),)
    if kind is AnyOf:
        with scope.inside(kind.key):
            return (_groups(value, scope, depth, None, read_checks),)
    assert issubclass(kind, NamesCheck), kind
    return (scope.reader.each(_attribute, one_or_more(value, "attribute names")),)


def _groups(
    value: Value, scope: Scope, depth: int, library: Library, read: Callable[..., tuple[Check, ...]]
) -> tuple[tuple[Check, ...], ...]:
    return scope.reader.each(read, items_of(value, "checks"), scope, depth + 1, library)


def _attribute(value: Value) -> str:
    name = text_of(value, "an attribute name")
    if (isinstance(value, Scalar) and value.style) or (name.isascii() and name.isidentifier()):
        return name
    return identifier(name, "an attribute")


def _unknown(key: str, library: Library) -> Refusal:
    having = " or ".join(f"`{array.key}`" for array in ARRAY_CHECKS if key in _KINDS[array])
    known = _KINDS[library]
    if library:
        hint = f"it is a field of {having}" if having else suggest(key, known)
        if key == "stop_gradient":
            hint = "write `requires_grad`, which is its opposite"
        if key in _KINDS[None] or key.startswith((".", "[")):
            hint = f"put it beside `{library.key}`, not inside"
        return Refusal(f"`{library.key}` has no field {quote(key)}", hint)
    hint = suggest(_SYNONYMS.get(key, key), known)
    if having:
        hint = f"it is a field of {having}: put it inside one"
    elif key in NODE_KEYS[1:]:
        hint = "it belongs to the node, beside `guards`: check the indentation"
    elif key.isidentifier() and not closest(_SYNONYMS.get(key, key), known):
        hint = f"write `.{key}` for an attribute; otherwise {hint}"
    return Refusal(f"unknown check {quote(key)}", hint)
