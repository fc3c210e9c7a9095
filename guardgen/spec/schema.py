"""The JSON Schema that gives editors completion. The loader is stricter, and has the last word."""

from __future__ import annotations

import inspect
from typing import Any

from guardgen.spec.array_schema import field_schema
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
    ItemsCheck,
    Len,
    Message,
    NamesCheck,
    OperandCheck,
    Repr,
    SizesCheck,
)
from guardgen.spec.model import VERSION

Schema = dict[str, Any]

_PLACEHOLDER = r"\$[{\w]"  # text with a value of `for` in it, which could come to be anything


def schema() -> Schema:
    """The schema of a spec file."""
    frame = _node(
        signature=_described(_text(), "The parameters, as in Python: `(x, n=1)`."),
        raises=_described(_text(), "The exception class that a miss raises, with its reason."),
    )
    copies = _described(_mapping(_list({})), "One copy for each combination. `$name` is its value.")
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "guardgen spec",
        **_record(
            version=_described({"const": VERSION}, "The version of the format."),
            imports=_described(_one_or_more(_text()), "Each is `module` or `module as name`."),
            externs=_described(_one_or_more(_text()), "Live objects, supplied through `bind`."),
            frames=_described(
                _mapping(frame | {"required": ["signature"]}), "Each becomes one function."
            ),
        ),
        "required": ["frames"],
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
        "definitions": {
            "node": _node(**{"for": copies}),
            "checks": _checks("checks", (*CHECKS, *ARRAY_CHECKS), None)
            | {"patternProperties": {r"^[.\[]": _described(_ref("checks"), _doc(Access))}},
            **{array.key: _checks(array.key, array.allowed, array) for array in ARRAY_CHECKS},
        },
    }


def _node(**first: Schema) -> Schema:
    message = _described(_scalar(), "The reason to give. `{name}` is a parameter or a symbol.")
    worded = _record(holds=_scalar(), message=message) | {"required": ["holds"]}
    condition = {"anyOf": [_scalar(), worded]}
    return _record(
        **first,
        name=_described(_scalar(), "The entry's name; `entry_<number>` by default."),
        guards=_described(_mapping(_ref("checks")), "Each source, with the checks it must pass."),
        distinct=_described(_one_or_more(_scalar()), "Sources that must be different objects."),
        where=_described(_one_or_more(condition), "Conditions that must be truthy."),
        returns=_described(_scalar(), "What the function returns, in place of the entry's number."),
        message=message,
        entries=_described(_list(_ref("node")), "The nodes below. The first entry to hold wins."),
    )


def _checks(name: str, kinds: tuple[type[Check], ...], array: type[ArrayCheck] | None) -> Schema:
    properties = {
        kind.key: _described(_or_placeholder(_operand(kind, array)), _doc(kind)) for kind in kinds
    }
    properties[ALL_OF] = _described(_list(_ref(name)), "All of these groups of checks hold.")
    return _record(**properties) | {"type": ["object", "string"], "pattern": _PLACEHOLDER}


def _operand(kind: type[Check], array: type[ArrayCheck] | None) -> Schema:
    if kind is Equals:
        return {}
    if array and (special := field_schema(kind, array.library)):
        return special
    if issubclass(kind, ArrayCheck):
        return _ref(kind.key)
    forms: dict[type[Check] | tuple[type[Check], ...], Schema] = {
        (OperandCheck, Len, Repr, Message): _scalar(),
        (NamesCheck, SizesCheck): _one_or_more(_scalar()),
        ItemsCheck: {"anyOf": [_scalar(), _list({})]},
        FlagCheck: {"type": "boolean"},
        Each: _ref("checks"),
        AnyOf: _list(_ref("checks")),
    }
    return next(form for bases, form in forms.items() if issubclass(kind, bases))


def _or_placeholder(form: Schema) -> Schema:
    return {"anyOf": [form, _text() | {"pattern": _PLACEHOLDER}]}


def _doc(kind: type[Check]) -> str:
    return inspect.getdoc(kind) or ""


def _described(form: Schema, description: str) -> Schema:
    return {"description": description, **({"allOf": [form]} if "$ref" in form else form)}


def _record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _mapping(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, _list(item)]}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _text() -> Schema:
    return {"type": "string"}


def _scalar() -> Schema:
    return {"type": ["string", "number", "boolean", "null"]}
