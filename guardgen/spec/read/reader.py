"""Reading YAML values of an expected form, and carrying on after one that is refused."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from guardgen.errors import Position, Problem, SpecError
from guardgen.spec import limits
from guardgen.spec.expression import Expression
from guardgen.spec.read.source import Source
from guardgen.spec.read.values import Flawed, Mapping, Scalar, Sequence, Value, is_empty, words

T = TypeVar("T")

_HOMES = {"raises": "it belongs to the frame, beside `signature`"}


class Refusal(Exception):
    """What is wrong with the value being read. `focus` is the part of it to point at."""

    def __init__(self, message: str, hint: str = "", focus: str = "") -> None:
        self.message, self.hint, self.focus = message, hint, focus


def quote(text: str) -> str:
    """A user's text as a message shows it."""
    text = re.sub(r"\s+", " ", text, flags=re.ASCII).strip(" ")[:61]
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in sorted(known)}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.66)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, known: Collection[str]) -> str:
    if match := closest(word, known):
        return f"did you mean `{match}`?"
    return f"expected one of {', '.join(known)}"


def mismatch(value: Value, expected: str, hint: str = "") -> Refusal:
    """The refusal of a value that has the wrong form."""
    if isinstance(value, Flawed):
        return Refusal(value.message, value.hint)
    if is_empty(value):
        found = "nothing"
    elif isinstance(value, Scalar):
        found = quote(f"!py {value.text}" if value.is_python else value.text)
    else:
        found = "a list" if isinstance(value, Sequence) else "a mapping"
    return Refusal(f"expected {expected}, found {found}", hint)


def text_of(value: Value, expected: str, hint: str = "") -> str:
    """A scalar exactly as it was written."""
    if not isinstance(value, Scalar) or value.is_python or is_empty(value):
        raise mismatch(value, expected, hint)
    return value.text


def items_of(value: Value, expected: str) -> list[Value]:
    if not isinstance(value, Sequence):
        raise mismatch(value, f"a list of {expected}", "start each with `- `; an empty list is []")
    return value.items


def one_or_more(value: Value, expected: str) -> list[Value]:
    """The items of a list, where a single scalar stands for a list of one."""
    if isinstance(value, Scalar) and not is_empty(value):
        return [value]
    return items_of(value, expected)


class Reader:
    """Collects the problems of one file."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.problems: dict[Problem, None] = {}  # an alias can bring one up many times
        self.unread: set[str] = set()  # names in refused values, about which nothing is known
        self.copied = 0  # the values that `for` has made
        self.parsed: dict[str, tuple[Expression, list[str]]] = {}  # with the names in each

    def position(self, value: Value) -> Position:
        return Position(self.source.name, value.mark.line + 1, value.mark.column + 1)

    def refuse(self, value: Value, refusal: Refusal) -> None:
        line, column = value.mark.line, value.mark.column
        if refusal.focus:
            whole_word = re.compile(rf"(?<![\w.!]){re.escape(refusal.focus)}(?!\w)")
            if found := whole_word.search(self.source.line(line), column):
                column = found.start()
        self.problems[self.source.problem(refusal.message, line, column, refusal.hint)] = None
        if len(self.problems) >= limits.PROBLEMS:
            raise SpecError([*self._in_file_order(), Problem("too many problems to go on")])

    def grow(self, value: Value, size: int) -> None:
        self.copied += size
        if self.copied > limits.VALUES:
            message = f"the spec has more than {limits.VALUES:,} values once `for` is expanded"
            raise self.source.error(message, value.mark.line, value.mark.column)

    def skip(self, value: Value) -> None:
        """Leave a value unread, without blaming the rest of the spec for what it would define."""
        self.unread.update(words(value))

    def attempt(self, read: Callable[..., T], value: Value, *args: object) -> T | None:
        """`read(value, *args)`, or None once its refusal is recorded."""
        try:
            return read(value, *args)
        except Refusal as refusal:
            self.refuse(value, refusal)
            self.skip(value)
            return None

    def each(self, read: Callable[..., T], values: Iterable[Value], *args: object) -> tuple[T, ...]:
        """What can be read of some values."""
        results = []
        for value in values:
            if (result := self.attempt(read, value, *args)) is not None:
                results.append(result)
        return tuple(results)

    def pairs(self, value: Value, expected: str, hint: str = "") -> Iterator[tuple[Scalar, Value]]:
        """The keys of a mapping with their values, less those that repeat or are not text."""
        if not isinstance(value, Mapping):
            raise mismatch(value, f"a mapping of {expected}", hint or "an empty mapping is {}")
        seen: dict[str, Scalar] = {}
        for key, item in value.pairs:
            if not isinstance(key, Scalar) or is_empty(key):
                refusal = mismatch(key, "a key", "put it in quotes")
            elif key.text == "<<":
                refusal = merge_key()
            elif key.text in seen:
                refusal = duplicate(f"key {quote(key.text)}", seen[key.text])
            else:
                seen[key.text] = key
                yield key, item
                continue
            self.refuse(key, refusal)
            self.skip(key)
            self.skip(item)

    def fields(self, pairs: Iterable[tuple[Scalar, Value]], known: Collection[str]) -> Fields:
        """The values of the known keys."""
        fields = Fields(self)
        for key, item in pairs:
            if key.text in known:
                fields[key.text] = item
            else:
                hint = _HOMES.get(key.text) or suggest(key.text, known)
                self.refuse(key, Refusal(f"unknown key {quote(key.text)}", hint))
                self.skip(item)
                fields.misspelled.add(closest(key.text, known))
        return fields

    def finish(self) -> None:
        if self.problems:
            raise SpecError(self._in_file_order())

    def _in_file_order(self) -> list[Problem]:
        return sorted(self.problems, key=lambda p: (p.at.line, p.at.column) if p.at else (0, 0))


class Fields(dict[str, Value]):
    """A mapping with fixed keys, to be read in any order."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.misspelled: set[str | None] = set()

    def read(self, key: str, read: Callable[..., T], *args: object) -> T | None:
        """`read(value, *args)`, or None for a key that is absent or refused."""
        return self.reader.attempt(read, self[key], *args) if key in self else None

    def lacks(self, key: str) -> bool:
        """Whether a key is absent, and no message has said so yet."""
        return key not in self and key not in self.misspelled


def duplicate(what: str, first: Value, hint: str = "merge the two, or remove one") -> Refusal:
    return Refusal(f"duplicate {what}, first on line {first.mark.line + 1}", hint)


def merge_key() -> Refusal:
    hint = "write the keys out, or combine checks with `all_of: [*common, {len: 2}]`"
    return Refusal("the merge key `<<` is not supported", hint)
