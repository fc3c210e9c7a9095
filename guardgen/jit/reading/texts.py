"""Strings that code puts together, to use as names and keys."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from guardgen.jit.reading.facts import UNKNOWN

_FIELD = re.compile(r"\{([\w.\[\]]+)")
_PLACEHOLDER = re.compile(r"%[sd]|\{\w*\}")
_LONGEST = 200


@dataclass(frozen=True)
class Pattern:
    """A string of which only parts are known. `*` stands for each of the others."""

    text: str


def joined(parts: Iterable[Any]) -> Any:
    """As an f-string would join them."""
    texts, is_known = [], True
    for part in parts:
        if type(part) is str or (type(part) is int and part.bit_length() < 64):
            texts.append(str(part))
        else:
            texts.append(part.text if type(part) is Pattern else "*")
            is_known = False
    if len(text := "".join(texts)) > _LONGEST:
        return UNKNOWN
    return text if is_known else Pattern(text)


def combined(symbol: str, left: Any, right: Any) -> Any:
    """The result of an operator, if it is a string."""
    if symbol == "+" and {type(left), type(right)} & {str, Pattern}:
        is_text = all(type(side) in (str, Pattern) or side is UNKNOWN for side in (left, right))
        return joined([left, right]) if is_text else UNKNOWN
    return filled(left, [right]) if symbol == "%" and type(left) is str else UNKNOWN


def filled(template: str, values: list[Any]) -> Any:
    """A template for `%` or `format`. Only the plainest placeholders are understood."""
    parts = _PLACEHOLDER.split(template)
    if any(sign in part for part in parts for sign in "%{}"):
        return UNKNOWN
    if len(parts) != 2 or len(values) != 1:
        return Pattern("*".join(parts))
    return joined([parts[0], values[0], parts[1]])


def pattern_for(name: Any) -> str:
    """What a name that is not known must fit."""
    return name.text if type(name) is Pattern and re.fullmatch(r"[\w*]+", name.text) else "*"


def fields_in(template: str) -> list[str]:
    """The attributes that `"{0.a.b}".format` reads."""
    return [name for field in _FIELD.findall(template) for name in re.findall(r"\.(\w+)", field)]
