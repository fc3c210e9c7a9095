"""What an unquoted scalar stands for: YAML 1.2 first, and then Python's literals."""

from __future__ import annotations

import math
import re
import unicodedata
from typing import Any, Final

from guardgen.spec import limits
from guardgen.spec.expression import NOT_LITERAL
from guardgen.spec.read.reader import mismatch
from guardgen.spec.read.syntax import checked_int, too_many_digits
from guardgen.spec.read.values import Scalar, Value

WORDS: Final[dict[str, Any]] = {
    **dict.fromkeys(("null", "Null", "NULL", "~", "None"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + inf: math.inf for sign in ("", "+") for inf in (".inf", ".Inf", ".INF")},
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_NUMBER = re.compile(
    r"(?P<prefixed>0x[0-9a-fA-F]+|0o[0-7]+)|(?P<decimal>[-+]?[0-9]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_UNUSUAL = re.compile(r"[^\w .:/-]")


def yaml_value(text: str) -> Any:
    """The null, bool or number that unquoted text is, or else NOT_LITERAL."""
    if text in WORDS:
        return WORDS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return NOT_LITERAL
    if len(text.lstrip("-")) > limits.INT_DIGITS:
        raise too_many_digits()
    if number["prefixed"]:
        return checked_int(int(text, 0))
    return int(text) if number["decimal"] else float(text)


def is_plainly_text(text: str) -> bool:
    """Whether there are only letters, with their accents, digits, spaces and `_.-:/`."""
    return all(unicodedata.category(c).startswith("M") for c in _UNUSUAL.findall(text))


def read_flag(value: Value) -> bool:
    flag = WORDS.get(value.text) if isinstance(value, Scalar) and value.is_plain else None
    if not isinstance(flag, bool):
        raise mismatch(value, "true or false", "write `true` or `false`, without quotes")
    return flag
