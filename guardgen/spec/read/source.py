"""The text of a spec file, and the problems that point into it."""

from __future__ import annotations

import json
import re
from functools import cached_property

import yaml.reader

from guardgen.errors import Position, Problem, SpecError
from guardgen.spec import limits

_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_NOT_YAML = re.compile(
    r"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|[\x7f-\x9f\u2028\u2029])", re.IGNORECASE
)
_LONGEST_LINE_SHOWN = 400


class Source:
    """A spec's text under the name that messages give it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @classmethod
    def decode(cls, name: str, content: str | bytes) -> Source:
        if len(content) > limits.FILE_SIZE:
            message = f"the spec is larger than {limits.FILE_SIZE >> 20} MiB"
            raise cls(name, "").error(message, 0, 0, "split it into several files")
        try:
            text = _Decoder(content).buffer[:-1]
        except yaml.reader.ReaderError as error:
            assert isinstance(content, bytes)
            readable = cls(name, content[: error.position].decode(error.encoding, "replace"))
            message = f"the file is not valid {error.encoding.upper()}"
            raise readable._error_at(len(readable.text), message) from None
        source = cls(name, _respell_json(text.removeprefix("\ufeff")))
        if found := _Decoder.NON_PRINTABLE.search(source.text):
            message = f"YAML does not allow the character U+{ord(found[0]):04X}"
            raise source._error_at(found.start(), message)
        return source

    @cached_property
    def lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text)

    def line(self, number: int) -> str:
        return self.lines[number] if number < len(self.lines) else ""

    def problem(self, message: str, line: int, column: int, hint: str = "") -> Problem:
        """A problem at a line and column that count from 0, as YAML's do."""
        text = self.line(line).rstrip()
        if len(text) > _LONGEST_LINE_SHOWN:
            text = ""
        shown = "".join(c if c.isprintable() else " " for c in text)
        return Problem(message, Position(self.name, line + 1, column + 1), hint, shown)

    def error(self, message: str, line: int, column: int, hint: str = "") -> SpecError:
        """A problem after which nothing more can be read."""
        return SpecError([self.problem(message, line, column, hint)])

    def _error_at(self, index: int, message: str) -> SpecError:
        before = _LINE_BREAK.split(self.text[:index])
        return self.error(message, len(before) - 1, len(before[-1]), "save the file as UTF-8 text")


class _Decoder(yaml.reader.Reader):
    """PyYAML's decoding on its own: `buffer` holds the whole text and a closing NUL."""

    def check_printable(self, data: str) -> None:
        """Left to `Source`, which can name the line."""


def _respell_json(text: str) -> str:
    """Escape, in YAML's way, the few characters that JSON strings spell differently."""
    if not text.lstrip().startswith("{") or not _NOT_YAML.search(text):
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text

    def escape(found: re.Match[str]) -> str:
        return "\\U{:08x}".format(ord(json.loads(f'"{found[1]}"'))) if found[1] else found[0]

    return _NOT_YAML.sub(escape, text)
