"""Build YAML values from the parser's events.

PyYAML's own composer recurses in C and expands nothing, so it can neither survive deep nesting
nor tell how much an alias stands for. This one counts as it goes and stops at the limits.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from guardgen.errors import SpecError
from guardgen.spec import limits
from guardgen.spec.read import pitfalls
from guardgen.spec.read.source import Source
from guardgen.spec.read.values import Flawed, Mapping, Mark, Scalar, Sequence, Value, is_empty

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"the YAML is nested more than {limits.YAML_DEPTH} deep"


def compose(source: Source) -> Value:
    """The one document in a file."""
    try:
        documents = [value for value in _Composer(source).run() if not is_empty(value)]
    except yaml.MarkedYAMLError as error:
        raise _not_yaml(source, error) from None
    if not documents:
        raise source.error("the spec is empty", 0, 0, "start with `frames:`")
    if len(documents) > 1:
        mark, hint = documents[1].mark, "remove the `---` above, or split the file"
        raise source.error("a spec is one YAML document", mark.line, mark.column, hint)
    return documents[0]


def _not_yaml(source: Source, error: yaml.MarkedYAMLError) -> SpecError:
    mark, opening, complaint = error.problem_mark, error.context_mark, str(error.problem)
    assert mark is not None
    if "nesting depth" in complaint:  # the scanner looks ahead, and may meet its own limit first
        return source.error(_TOO_DEEP, mark.line, mark.column)
    is_key = "simple key" in str(error.context)
    start = opening if opening and is_key else mark
    if pitfalls.is_long_key(source.line(start.line), start.column, is_start=is_key):
        message = f"YAML ends a key after {limits.KEY_LENGTH:,} characters"
        hint = "put `? ` before the key, and its `:` on the next line; or split it into nested keys"
        return source.error(message, start.line, start.column, hint)
    if opening and (is_key or not source.line(mark.line).strip()):
        mark = opening  # YAML noticed only after the text that is at fault
    elif opening and opening.line != mark.line and "block" not in str(error.context):
        complaint += f" {error.context} that starts on line {opening.line + 1}"
    hint = pitfalls.syntax_hint(
        complaint, source.line(mark.line), source.line(max(mark.line - 1, 0))
    )
    return source.error(f"not valid YAML: {complaint}", mark.line, mark.column, hint)


class _Anchored(NamedTuple):
    value: Value
    size: int
    height: int


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    event: Any
    size_before: int
    parts: list[Value] = field(default_factory=list)
    height: int = 1


class _Composer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.size = 0
        self.open = [_Open(None, 0)]  # the stream, whose parts are the documents
        self.anchors: dict[str, _Anchored | None] = {}  # None until the value ends

    def run(self) -> list[Value]:
        handlers = {
            yaml.ScalarEvent: self.scalar,
            yaml.AliasEvent: self.alias,
            yaml.SequenceStartEvent: self.start,
            yaml.MappingStartEvent: self.start,
            yaml.SequenceEndEvent: self.end,
            yaml.MappingEndEvent: self.end,
        }
        for event in iter(_Parser(self.source.text).get_event, None):
            if handler := handlers.get(type(event)):
                handler(event)
        return self.open[0].parts

    def scalar(self, event: Any) -> None:
        text, mark, end, tag = event.value, event.start_mark, event.end_mark, event.tag
        value: Value
        value = scalar = Scalar(mark, text, event.style or "", tag == "!py")
        if tag and not scalar.is_python:
            value = pitfalls.tagged(scalar, tag)
        elif mark.line != end.line and not scalar.style:
            last_line = self.source.line(end.line)[: end.column]
            if not last_line.endswith(text):  # or else only an anchor or tag is on the line above
                value = pitfalls.several_lines(scalar)
        size = 1 + len(text) // limits.CHARACTERS_PER_VALUE
        self.grow(size, mark)
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(value, size, 0)
        self.open[-1].parts.append(value)

    def alias(self, event: Any) -> None:
        name, mark = event.anchor, event.start_mark
        if name not in self.anchors:
            hint = f"define `&{name}` above, or put the value in quotes"
            self.add(Flawed(mark, f"unknown alias `*{name}`", hint, Scalar(mark, name, "")), 0)
        elif anchored := self.anchors[name]:
            self.grow(anchored.size, mark)
            self.descend(anchored.height, mark)
            self.add(anchored.value, anchored.height)
        else:
            message = f"the alias `*{name}` is inside the value that it stands for"
            raise self.source.error(message, mark.line, mark.column)

    def start(self, event: Any) -> None:
        self.descend(1, event.start_mark)
        self.open.append(_Open(event, self.size))
        self.grow(1, event.start_mark)
        if event.anchor:
            self.anchors[event.anchor] = None

    def end(self, event: Any) -> None:
        closed = self.open.pop()
        value = self.collection(closed.event, closed.parts, event.end_mark)
        if anchor := closed.event.anchor:
            self.anchors[anchor] = _Anchored(value, self.size - closed.size_before, closed.height)
        self.add(value, closed.height)

    def collection(self, event: Any, parts: list[Value], end: Mark) -> Value:
        mark = event.start_mark
        value: Value
        if type(event) is yaml.MappingStartEvent:
            value = Mapping(mark, list(zip(parts[::2], parts[1::2], strict=True)))
        elif self.expects_key() and mark.line == end.line and not (event.anchor or event.tag):
            return Scalar(mark, self.source.line(mark.line)[mark.column : end.column], "")  # [0]:
        else:
            value = Sequence(mark, parts)
        if event.tag:
            return pitfalls.tagged(value, event.tag)
        if not event.flow_style:
            return value
        flaw = pitfalls.cut_at_comma(value, parts)
        if flaw is None and isinstance(value, Mapping):
            flaw = pitfalls.key_without_value(value, value.pairs)
        return flaw or value

    def expects_key(self) -> bool:
        parent = self.open[-1]
        return type(parent.event) is yaml.MappingStartEvent and len(parent.parts) % 2 == 0

    def add(self, value: Value, height: int) -> None:
        parent = self.open[-1]
        parent.parts.append(value)
        if height >= parent.height:
            parent.height = height + 1

    def grow(self, size: int, mark: Mark) -> None:
        self.size += size
        if self.size > limits.VALUES:
            message = f"the spec has more than {limits.VALUES:,} values once aliases are expanded"
            raise self.source.error(message, mark.line, mark.column)

    def descend(self, height: int, mark: Mark) -> None:
        if len(self.open) - 1 + height > limits.YAML_DEPTH:
            raise self.source.error(_TOO_DEEP, mark.line, mark.column)
