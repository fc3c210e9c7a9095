"""Lay out YAML as a person would: short things on one line, the rest in blocks.

PyYAML's emitter chooses for itself whether to quote a scalar, and in a spec that changes what
the scalar means. Here every scalar arrives already spelled.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeAlias

from guardgen.spec import limits

Yaml: TypeAlias = "str | list[Yaml] | dict[str, Yaml]"

_WIDTH = 88
_PLAIN = re.compile(r"(?!---|\.\.\..|.*(: | #))([\w.(+~]|-[^ ]).*(?<![ :])")
_SAFE_IN_BRACKETS = re.compile(r"(!py )?(['\"].*|[^,:?\[\]{}'\"]*)")


class Block(dict[str, Yaml]):
    """A mapping with a line for each key, however short."""


class BlockList(list[Yaml]):
    """A list with a line for each item, however short."""


def can_be_plain(text: str) -> bool:
    """Whether YAML gives this text back as it is, when it is written without quotes."""
    return text.isprintable() and bool(_PLAIN.fullmatch(text))


def quoted(text: str) -> str:
    if text.isprintable() and ("\\" in text or '"' in text or "'" not in text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character == '"':
        return '\\"'
    return repr(character)[1:-1]  # Python's escapes are all YAML's too


def lay_out(document: Block) -> str:
    return "".join(f"{line}\n" for line in _block(document, 0))


def _block(value: list[Yaml] | dict[str, Yaml], indent: int) -> Iterator[str]:
    margin = " " * indent
    if isinstance(value, list):
        for item in value:
            first, *rest = _after(f"{margin}-", item, indent)
            if rest:  # the first line of a block goes beside its dash
                first = f"{first} {rest.pop(0).lstrip(' ')}"
            yield from (first, *rest)
        return
    for key, item in value.items():
        if len(key) >= limits.KEY_LENGTH:
            yield f"{margin}? {key}"
            key = ""
        yield from _after(f"{margin}{key}:", item, indent)


def _after(lead: str, value: Yaml, indent: int) -> list[str]:
    """The lines of a value that follows a key or a dash."""
    if isinstance(value, str):
        return [f"{lead} {value}"]
    if line := _one_line(value, _WIDTH - len(lead) - 1):
        return [f"{lead} {line}"]
    return [lead, *_block(value, indent + 2)]


def _one_line(value: Yaml, room: int) -> str | None:
    if isinstance(value, str):
        return value if _SAFE_IN_BRACKETS.fullmatch(value) else None
    opening, closing = "[]" if isinstance(value, list) else "{}"
    if value and (room < 0 or isinstance(value, Block | BlockList)):
        return None
    parts = []
    for key, item in value.items() if isinstance(value, dict) else (("", i) for i in value):
        lead = f"{key}: " if key else ""
        room -= len(lead) + 2
        text = _one_line(item, room)
        if text is None or len(text) > room or not _SAFE_IN_BRACKETS.fullmatch(key):
            return None
        parts.append(lead + text)
        room -= len(text)
    return opening + ", ".join(parts) + closing
