"""Read `for`, and put each of its values in place of `$name` before a node is read."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from guardgen.spec import limits
from guardgen.spec.read.data import read_data
from guardgen.spec.read.reader import Refusal, items_of, quote, suggest
from guardgen.spec.read.scalars import WORDS
from guardgen.spec.read.scope import BUILTIN_TYPES, Scope
from guardgen.spec.read.syntax import identifier, without_strings
from guardgen.spec.read.values import Filled, Flawed, Mapping, Scalar, Sequence, Value, size_of

_PLACEHOLDER = re.compile(r"\$(?:\$|(\w+)|\{(\w+(?:\.\w+)*)\})")
_HINT = "write `for: {tile: [64, 128]}`, and `$tile` where the value goes"


@dataclass(frozen=True)
class Copy:
    """One combination of the values of every `for` on the way to a node."""

    scope: Scope
    values: dict[str, Value]
    used: set[str]
    lists: dict[str, list[Value]] = field(default_factory=dict)

    def each(self, written: Value, node: Value) -> Iterator[Copy]:
        """The copies that a node's `for` asks for, the first name changing slowest."""
        reader, lists = self.scope.reader, {}
        if _count(node) > limits.VALUES:
            raise Refusal(f"`for` would make more than {limits.VALUES:,} values", "use `where`")
        for key, items in reader.pairs(self.fill(written), "names to lists of values", _HINT):
            name = identifier(key.text, "a value of `for`")
            if name in self.values:
                raise Refusal(f"a `for` above has `{name}` already", "choose another name", name)
            lists[name] = items_of(items, f"values for `{name}`")
            if not lists[name]:
                raise Refusal(f"`{name}` has no values", "list some, or remove the node", name)
        if not lists:
            raise Refusal("this `for` has no names", _HINT)
        self.used.difference_update(lists)
        problems = len(reader.problems)
        for values in itertools.product(*lists.values()):
            chosen = self.values | dict(zip(lists, values, strict=True))
            yield replace(self, values=chosen, lists=self.lists | lists)
            if len(reader.problems) > problems:
                return  # the other copies would say it all again
        for name in (name for name in lists if name not in self.used):
            hint = f"write `${name}` where its value goes, or remove it"
            reader.refuse(written, Refusal(f"nothing uses `{name}`, so the copies are alike", hint))

    def fill(self, value: Value) -> Value:
        if not self.values:
            return value
        self.scope.reader.grow(value, 1)
        match value:
            case Scalar() if "$" in value.text:
                return self._scalar(value)
            case Sequence(mark, items):
                return Sequence(mark, [*map(self.fill, items)])
            case Mapping(mark, pairs):
                return Mapping(mark, [(self.fill(key), self.fill(item)) for key, item in pairs])
        return value

    def _scalar(self, scalar: Scalar) -> Value:
        names = [found[1] or found[2] for found in _PLACEHOLDER.finditer(scalar.text)]
        for name in filter(None, names):
            try:
                self.scope.reader.grow(scalar, size_of(self._value(name)))
            except Refusal as refusal:
                return Flawed(scalar.mark, refusal.message, refusal.hint, scalar)

        def as_python() -> str:
            return _PLACEHOLDER.sub(self._python, scalar.text)

        if names[:1] and names[0] and _PLACEHOLDER.fullmatch(scalar.text):
            value = self._value(names[0])
            if not isinstance(value, Scalar):
                return value
            is_python = value.is_python or scalar.is_python
            return Filled(scalar.mark, value.text, value.style, is_python, as_python=as_python)
        text = _PLACEHOLDER.sub(self._text, scalar.text)
        return Filled(scalar.mark, text, scalar.style, scalar.is_python, as_python=as_python)

    def _value(self, path: str) -> Value:
        """The value of a name, or for `tile.m` that item of a value that is a mapping."""
        name, *keys = path.split(".")
        if name not in self.values:
            raise Refusal(f"no `for` has {quote(name)}", self._hint(name))
        self.used.add(name)
        value = self.values[name]
        for key in keys:
            items = {_text_of(k): v for k, v in value.pairs} if isinstance(value, Mapping) else {}
            if key not in items:
                hint = suggest(key, items) if items else f"make each value a mapping: {{{key}: 1}}"
                raise Refusal(f"{quote(_text_of(value))} has no key {quote(key)}", hint)
            value = items[key]
        return value

    def _hint(self, name: str) -> str:
        if start := next((known for known in self.values if name.startswith(known)), None):
            return f"write `${{{start}}}{name.removeprefix(start)}` to go on after the name"
        return f"{suggest(name, self.values)} (`$$` is a dollar sign)"

    def _text(self, found: re.Match[str]) -> str:
        return _text_of(self._value(name)) if (name := found[1] or found[2]) else "$"

    def _python(self, found: re.Match[str]) -> str:
        """A value within an expression. It is data, unless it is a part of a word or a string."""
        before, after = found.string[: found.start()], found.string[found.end() :]
        text = self._text(found)
        if re.search("['\"]", without_strings(before)):
            return re.sub("['\"]", r"\\\g<0>", text.encode("unicode_escape").decode())
        if found[0] == "$$" or re.match(r"[\w.}]", before[-1:]) or re.match(r"[\w$]", after):
            return text
        value = self._value(found[1] or found[2])
        if not isinstance(value, Scalar) or not (value.is_python or self._is_name(value)):
            text = read_data(value, self.scope).text
        elif value.is_plain and any(map(self._is_word, self.lists.get(found[1] or found[2], ()))):
            message = f"{quote(text)} would be a name here, but others in its list are strings"
            raise Refusal(message, f'write "{text}" for the string, or `!py {text}` for the value')
        return text if text.isidentifier() or found[0] == found.string else f"({text})"

    def _is_word(self, value: Value) -> bool:
        is_bare = isinstance(value, Scalar) and value.is_plain and not self._is_name(value)
        return is_bare and _text_of(value).isidentifier() and _text_of(value) not in WORDS

    def _is_name(self, value: Scalar) -> bool:
        """Whether it starts with a name that data would refuse to take for a string."""
        head = re.split(r"[.\[]", value.text)[0]
        return value.is_plain and bool(
            head == "_" or head in BUILTIN_TYPES or self.scope.kind(head)
        )


def _text_of(value: Value) -> str:
    match value:
        case Scalar(text=text):
            return text
        case Sequence(items=items):
            return f"[{', '.join(map(_text_of, items))}]"
        case Mapping(pairs=pairs):
            return f"{{{', '.join(f'{_text_of(k)}: {_text_of(v)}' for k, v in pairs)}}}"
    assert isinstance(value, Flawed)
    return _text_of(value.written)


def _count(node: Value) -> int:
    """How many values a node stands for, with its copies and those of the nodes below."""
    if not isinstance(node, Mapping):
        return 1
    copies, size = 1, 1
    for key, item in node.pairs:
        match key, item:
            case Scalar(text="for"), Mapping(pairs=lists):
                copies = math.prod(len(v.items) for _, v in lists if isinstance(v, Sequence))
            case Scalar(text="entries"), Sequence(items=children):
                size += sum(map(_count, children))
            case _:
                size += 1 + size_of(item)
    return copies * size
