"""Read a frame: its signature and its tree of nodes, in the order in which they are evaluated."""

from __future__ import annotations

from typing import NamedTuple

from guardgen.spec import limits
from guardgen.spec.expression import Expression
from guardgen.spec.model import NODE_KEYS, Frame, Guard, Node
from guardgen.spec.read.checks import read_checks
from guardgen.spec.read.expressions import read_listed, read_source, read_unresolved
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
from guardgen.spec.read.values import Scalar, Value, is_empty


def read_frame(value: Value, key: Scalar, name: str, scope: Scope) -> Frame:
    reader = scope.reader
    pairs = reader.pairs(value, "`signature`, `guards` and so on", SIGNATURE_HINT)
    fields = reader.fields(pairs, ("signature", *NODE_KEYS))
    if fields.lacks("signature"):
        reader.refuse(key, Refusal(f"the frame {quote(name)} has no `signature`", SIGNATURE_HINT))
    parameters = fields.read("signature", read_signature, scope)
    scope.knows_parameters = parameters is not None
    tree = _Tree(scope)
    frame = Frame(name, parameters or (), tree.node(key, fields, 0, None))
    tree.finish()
    scope.finish()
    return frame


class _Result(NamedTuple):
    """A `returns`. Its names are resolved at each entry, since they may be that entry's symbols."""

    written: Value
    expression: Expression | None  # None if it was refused
    names: list[str]


class _Tree:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.reader = scope.reader
        self.entry_count = 0
        self.entry_names: dict[str, Value] = {}
        self.results: dict[Value, bool] = {}  # each `returns`, and whether an entry has it
        self.lacking_results: list[Value] = []

    def node(self, start: Value, fields: Fields, depth: int, inherited: _Result | None) -> Node:
        name, own = fields.read("name", _name), self.result(fields)
        with self.scope.branch():
            guards = fields.read("guards", self.guards) or ()
            distinct = fields.read("distinct", self.expressions, "source") or ()
            where = fields.read("where", self.expressions, "condition") or ()
            if fields.lacks("entries"):
                self.count_entry(name, fields.get("name", start))
                self.use_result(start, own or inherited)
            entries = fields.read("entries", self.entries, depth + 1, own or inherited)
        at = self.reader.position(start)
        return Node(name, guards, distinct, where, entries, at, own and own.expression)

    def result(self, fields: Fields) -> _Result | None:
        if "returns" not in fields:
            return None
        written = fields["returns"]
        read = fields.read("returns", read_unresolved, self.scope, "an expression")
        self.results.setdefault(written, read is None)
        return _Result(written, *(read or (None, [])))

    def use_result(self, entry: Value, result: _Result | None) -> None:
        if result:
            self.scope.use(result.names, result.written)
            self.results[result.written] = True
        else:
            self.lacking_results.append(entry)

    def finish(self) -> None:
        for entry in self.lacking_results if self.results else ():
            hint = "give it one, or put one on a node above it"
            self.reader.refuse(entry, Refusal("this entry has no `returns`, but others do", hint))
        for written in (written for written, is_used in self.results.items() if not is_used):
            hint = "remove it: an entry takes the nearest one, and none takes this"
            self.reader.refuse(written, Refusal("this `returns` is never used", hint))
            self.reader.skip(written)

    def count_entry(self, name: str | None, value: Value) -> None:
        number, self.entry_count = self.entry_count, self.entry_count + 1
        hint = "rename one of them"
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
        return tuple(guards)

    def expressions(self, value: Value, noun: str) -> tuple[Expression, ...]:
        items = one_or_more(value, f"{noun}s")
        return self.reader.each(read_listed, items, self.scope, f"a {noun}")

    def entries(self, value: Value, depth: int, result: _Result | None) -> tuple[Node, ...]:
        if is_empty(value):
            hint = "remove it to make this node an entry, or write `entries: []` for no match"
            raise Refusal("`entries:` has nothing after it", hint)
        if depth > limits.ENTRY_DEPTH:
            raise Refusal(f"entries are nested more than {limits.ENTRY_DEPTH} deep")
        return self.reader.each(self.child, items_of(value, "entries"), depth, result)

    def child(self, value: Value, depth: int, result: _Result | None) -> Node:
        hint = "an entry that always holds is `- {}` or `- name: fallback`"
        pairs = self.reader.pairs(value, "`name`, `guards` and so on", hint)
        return self.node(value, self.reader.fields(pairs, NODE_KEYS), depth, result)


def _name(value: Value) -> str:
    name = text_of(value, "a name", "write one, or leave `name` out")
    if not name:
        raise Refusal("a name cannot be empty", "write one, or leave `name` out")
    if name in ("null", "~") and isinstance(value, Scalar) and value.is_plain:
        raise mismatch(value, "a name", "leave `name` out, or put it in quotes")
    return name
