"""Read a frame: its signature and its tree of nodes, in the order in which they are evaluated."""

from __future__ import annotations

from typing import NamedTuple

from guardgen.spec import limits
from guardgen.spec.expression import Expression
from guardgen.spec.model import NODE_KEYS, Condition, Frame, Guard, Node
from guardgen.spec.read.checks import read_checks
from guardgen.spec.read.copies import Copy
from guardgen.spec.read.expressions import read_listed, read_source, read_unresolved
from guardgen.spec.read.fields import note_library
from guardgen.spec.read.messages import read_exception, read_message
from guardgen.spec.read.reader import (
    Fields,
    Refusal,
    duplicate,
    items_of,
    mismatch,
    one_or_more,
    quote,
    text_of,
)
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.signature import SIGNATURE_HINT, read_signature
from guardgen.spec.read.values import Mapping, Scalar, Value, is_empty


def read_frame(value: Value, key: Scalar, name: str, scope: Scope) -> Frame:
    reader = scope.reader
    pairs = reader.pairs(value, "`signature`, `guards` and so on", SIGNATURE_HINT)
    fields = reader.fields(pairs, ("signature", "raises", "for", *NODE_KEYS))
    if "for" in fields:
        hint = "put it on an item of `entries`"
        reader.refuse(fields["for"], Refusal("a frame cannot have `for`", hint))
        return Frame(name, (), Node())
    if fields.lacks("signature"):
        reader.refuse(key, Refusal(f"the frame {quote(name)} has no `signature`", SIGNATURE_HINT))
    parameters = fields.read("signature", read_signature, scope)
    scope.knows_parameters = parameters is not None
    tree = _Tree(scope)
    raises = fields.read("raises", read_exception, scope)
    root = tree.node(key, fields, _Above(0, None, Copy(scope, {}, set())))
    tree.finish()
    scope.finish()
    return Frame(name, parameters or (), root, raises)


class _Result(NamedTuple):
    """A `returns`. Its names are resolved at each entry, since they may be that entry's symbols."""

    written: Value
    expression: Expression | None  # None if it was refused
    names: list[str]


class _Above(NamedTuple):
    """What a node gets from the nodes above it."""

    depth: int
    result: _Result | None
    copy: Copy


class _Tree:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.reader = scope.reader
        self.entry_count = 0
        self.entry_names: dict[str, Value] = {}
        self.has_results = False
        self.lacking_results: list[Value] = []

    def node(self, start: Value, fields: Fields, above: _Above) -> Node:
        name = fields.read("name", _name)
        with self.scope.branch():
            guards = fields.read("guards", self.guards) or ()
            distinct = fields.read("distinct", self.sources) or ()
            where = fields.read("where", self.conditions) or ()
            own = self.result(fields)
            message = fields.read("message", read_message, self.scope)
            above = above._replace(depth=above.depth + 1, result=own or above.result)
            if fields.lacks("entries"):
                self.count_entry(name, fields.get("name", start), above.copy)
                if above.result:
                    self.scope.use(above.result.names, above.result.written)
                else:
                    self.lacking_results.append(start)
            entries = fields.read("entries", self.entries, above)
        at, returns = self.reader.position(start), own.expression if own else None
        return Node(name, guards, distinct, where, entries, at, returns, message)

    def result(self, fields: Fields) -> _Result | None:
        if "returns" not in fields:
            return None
        self.has_results = True
        read = fields.read("returns", read_unresolved, self.scope, "an expression")
        return _Result(fields["returns"], *(read or (None, [])))

    def finish(self) -> None:
        for entry in self.lacking_results if self.has_results else ():
            hint = "give it one, or put one on a node above it"
            self.reader.refuse(entry, Refusal("this entry has no `returns`, but others do", hint))

    def count_entry(self, name: str | None, value: Value, copy: Copy) -> None:
        number, self.entry_count = self.entry_count, self.entry_count + 1
        hint = "rename one of them"
        if copy.values:
            hint = f"put {' and '.join(f'`${name}`' for name in copy.values)} in the name"
        if (name := name or f"entry_{number}").startswith("entry_"):
            hint += "; an entry without a name is called `entry_<number>`"
        if first := self.entry_names.get(name):
            self.reader.refuse(value, duplicate(f"entry name {quote(name)}", first, hint))
        self.entry_names.setdefault(name, value)

    def guards(self, value: Value) -> tuple[Guard, ...]:
        guards = []
        hint = "write `x: {type: int}` without a dash; for none, leave `guards` out"
        for key, item in self.reader.pairs(value, "sources to checks", hint):
            source = self.reader.attempt(read_source, key, self.scope)
            checks = self.reader.attempt(read_checks, item, self.scope)
            if source and checks is not None:
                guards.append(Guard(source, checks))
                note_library(source, checks, self.scope)
        return tuple(guards)

    def sources(self, value: Value) -> tuple[Expression, ...]:
        return self.reader.each(read_listed, one_or_more(value, "sources"), self.scope, "a source")

    def conditions(self, value: Value) -> tuple[Expression, ...]:
        items = [value] if _is_worded(value) else one_or_more(value, "conditions")
        return self.reader.each(self.condition, items)

    def condition(self, value: Value) -> Expression:
        if not _is_worded(value):
            return read_listed(value, self.scope, "a condition")
        fields = self.reader.fields(self.reader.pairs(value, ""), ("holds", "message"))
        if "holds" not in fields:
            raise Refusal("this message has no condition", "write {holds: n > 0, message: ...}")
        holds = read_listed(fields["holds"], self.scope, "a condition")
        message = fields.read("message", read_message, self.scope)
        return Condition(holds.text, holds.tree, holds.at, message) if message else holds

    def entries(self, value: Value, above: _Above) -> tuple[Node, ...]:
        if is_empty(value):
            hint = "remove it to make this node an entry, or write `entries: []` for no match"
            raise Refusal("`entries:` has nothing after it", hint)
        if above.depth > limits.ENTRY_DEPTH:
            raise Refusal(f"entries are nested more than {limits.ENTRY_DEPTH} deep")
        groups = self.reader.each(self.copies, items_of(value, "entries"), above)
        return tuple(node for group in groups for node in group)

    def copies(self, value: Value, above: _Above) -> list[Node]:
        """The node, or each of its copies if it has `for`."""
        hint = "an entry that always holds is `- {}` or `- name: fallback`"
        pairs = self.reader.pairs(value, "`name`, `guards` and so on", hint)
        written = self.reader.fields(pairs, ("for", *NODE_KEYS))
        nodes: list[Node] = []

        def read(copy: Copy) -> None:
            fields = Fields(self.reader)
            fields.misspelled = written.misspelled
            for key, item in written.items():  # the nodes below may have a `for` of their own
                fields[key] = item if key in ("for", "entries") else copy.fill(item)
            nodes.append(self.node(value, fields, above._replace(copy=copy)))

        if "for" not in written:
            read(above.copy)
        elif not written.read("for", lambda it: [*map(read, above.copy.each(it, value))]):
            self.reader.skip(value)
        return nodes


def _is_worded(value: Value) -> bool:
    keys = (key for key, _ in value.pairs) if isinstance(value, Mapping) else ()
    return any(isinstance(key, Scalar) and key.text in ("holds", "message") for key in keys)


def _name(value: Value) -> str:
    name = text_of(value, "a name", "write one, or leave `name` out")
    if not name:
        raise Refusal("a name cannot be empty", "write one, or leave `name` out")
    if name in ("null", "~") and isinstance(value, Scalar) and value.is_plain:
        raise mismatch(value, "a name", "leave `name` out, or put it in quotes")
    return name
