"""The rows from which `guardgen.runtime.misses` tells why a call missed.

Each check is planned on its own and spelled as one Python expression, so its meaning is the
planner's. Nothing here is on the path of a hit.
"""

from __future__ import annotations

import importlib
import itertools
import re
from functools import cache
from typing import Any, NamedTuple, cast

from guardgen.emit.namespace import Namespace
from guardgen.emit.python.rewrite import PythonRewriter
from guardgen.emit.python.speller import PythonSpeller
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.wording import actual_code, expected_words
from guardgen.plan import ops
from guardgen.plan.described import words_for
from guardgen.plan.expand import Expander, names_of
from guardgen.plan.graph import Step
from guardgen.plan.path import Path
from guardgen.plan.terms import Kind, Term, interning
from guardgen.spec import checks
from guardgen.spec.arrays import ArrayCheck
from guardgen.spec.expression import NOT_LITERAL, VALUE, Expression
from guardgen.spec.model import Condition, Frame, Node, Spec

Row = tuple[Any, ...]


class Reasons(NamedTuple):
    names: list[str]  # of the module's own, those that the rows use
    frames: dict[str, Row]  # the signature, the entries' names and the tree of each
    checks: dict[str, Row]  # the rows that the trees name, by the source and the entry of each


def reasons_of(namespace: Namespace) -> Reasons:
    writer = _Writer(namespace)
    frames = {frame.name: writer.frame(frame) for frame in namespace.spec.frames}
    read = {name for f in namespace.spec.frames for e in f.expressions() for name in e.names}
    names = [name for name in namespace.defined() if name in writer.words]
    names += [name for name in namespace.spec.global_names if name in read]  # the others may die
    return Reasons(names, frames, writer.rows)


@interning()
def live_reasons(spec: Spec, operands: Operands) -> tuple[Any, ...]:
    """The same as a stand-alone module holds, with the objects of this process."""
    namespace = Namespace(spec, standalone=False)
    _, frames, rows = reasons_of(namespace)
    names = {alias: importlib.import_module(name) for name, alias in namespace.modules.items()}
    for module, name, alias in namespace.imported_helpers():
        names[alias] = getattr(importlib.import_module(module), name)
    names |= {name: operands[operand] for operand, name in namespace.operands.items()}
    return names | operands.names, frames, rows


class _Inline:
    """The module's namespace, except that a constant is spelled out: a hit has no need of it."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._namespace, name)

    def constant(self, hint: str, definition: str) -> str:
        return definition

    derive = constant


class _NotingPath(Path):
    """Notes each step, and each symbol as it is bound, under the check that it serves."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.noted: list[tuple[checks.Check | None, Step | tuple[str, Term]]] = []

    def add(self, step: Step) -> None:
        self.noted.append((self.claim, step))

    def bind(self, name: str, size: Term) -> None:
        super().bind(name, size)
        self.noted.append((self.claim, (name, size)))


class _Writer:
    def __init__(self, namespace: Namespace) -> None:
        self.rows: dict[str, Row] = {}
        self.words: set[str] = set()
        self._namespace, self._rewriter = namespace, PythonRewriter()
        self._speller = PythonSpeller(cast(Namespace, _Inline(namespace)))
        self._keys: dict[object, str] = {}
        # Most steps, and most claims, come again in check after check.
        self._step, self._actuals = cache(self._spell_step), dict[object, str]()
        self._planned: dict[object, tuple[list[Row], dict[str, Term]]] = {}

    def frame(self, frame: Frame) -> Row:
        signature = frame.signature(self._namespace.default)
        self._mention(signature)
        self._planned.clear()
        self._root, self._entries, self._next = frame.root, frame.entry_names, 0
        known = names_of(self._namespace.spec, frame)
        return signature, frame.entry_names, self._node(frame.root, known, None)

    def _node(self, node: Node, known: dict[str, Term], returns: Expression | None) -> Row:
        known, returns = dict(known), node.returns or returns
        rows = [(g.source, self._read(g.source, g.checks, known)) for g in node.guards]
        if node.distinct:
            rows.append((node.distinct[0], ("distinct", *(it.text for it in node.distinct))))
        for condition in node.where:
            message = condition.message if isinstance(condition, Condition) else None
            rows.append((condition, _worded(message, ("where", condition.text))))
        if node.entries is None and returns:
            rows.append((returns, ("read", returns.text)))
        first = () if node is self._root else self._entries[self._next : self._next + 1]
        labels = [g.source.text for g in node.guards] + ["distinct"] * bool(node.distinct)
        labels += ["where"] * len(node.where) + ["returns"]
        keys = tuple(
            self._key(" in ".join([label, *first]), written, row)
            for label, (written, row) in zip(labels, rows, strict=False)
        )
        if node.entries is None:
            self._next += 1
            return node.message, keys
        return node.message, keys, tuple(self._node(n, known, returns) for n in node.entries)

    def _key(self, label: str, written: Expression, row: Row) -> str:
        """Like copies of one line of the spec share a row, so an edit there changes one here."""
        if (written.at, row) not in self._keys:
            numbered = (f"{label} {n}" if n > 1 else label for n in itertools.count(1))
            key = self._keys[written.at, row] = next(k for k in numbered if k not in self.rows)
            self.rows[key] = row
        return self._keys[written.at, row]

    def _read(
        self, source: Expression, group: tuple[checks.Check, ...], known: dict[str, Term]
    ) -> Row:
        path = source.text.removeprefix(VALUE)
        value = known.get(path) or ops.PARAMETER(data=VALUE)
        return _worded(checks.message_of(group), ("read", path, *self._group(value, group, known)))

    def _body(self, group: tuple[checks.Check, ...], known: dict[str, Term]) -> Row:
        """The rows of an item or an option."""
        rows = tuple(self._group(ops.PARAMETER(data=VALUE), group, known))
        message = checks.message_of(group)
        return (("message", message, rows),) if message else rows

    def _group(
        self, value: Term, group: tuple[checks.Check, ...], known: dict[str, Term]
    ) -> list[Row]:
        is_optional = checks.is_optional(group)
        known, rows = dict(known) if is_optional else known, list[Row]()
        for check in group:
            match check:
                case checks.Access(path, nested):
                    rows.append(self._read(path, nested, known))
                case checks.Each(body):
                    shared = dict(known)  # the first item may bind symbols for the others
                    first = self._body(body, shared)
                    later = [self._body(body, shared)] if len(shared) > len(known) else []
                    rows.append(("each", first, *later))
                case checks.AnyOf(options):
                    rows.append(("any_of", *(self._body(o, known) for o in options)))
                case checks.Equals() | checks.In() if scalars := _scalars(check):
                    rows.append(("among", expected_words(check), *scalars))
                case _:
                    rows += self._tests(value, check, group, known)
        rows = _folded(rows)
        return [("optional", *rows)] if is_optional else rows

    def _tests(
        self,
        value: Term,
        check: checks.Check,
        group: tuple[checks.Check, ...],
        known: dict[str, Term],
    ) -> list[Row]:
        names = {n for inner in checks.walk((check,)) for e in inner.expressions() for n in e.names}
        key = (value, check, group if check.nested() else (), frozenset(names & known.keys()))
        if key not in self._planned:
            self._planned[key] = self._plan(value, check, group, known)
        rows, symbols = self._planned[key]
        known |= symbols
        return rows

    def _plan(
        self,
        value: Term,
        check: checks.Check,
        group: tuple[checks.Check, ...],
        known: dict[str, Term],
    ) -> tuple[list[Row], dict[str, Term]]:
        path = _NotingPath(known.get, frozenset())
        Expander(self._namespace.spec, path, frozenset()).check(value, check, group)
        rows, symbols = list[Row](), dict[str, Term]()
        for claim, noted in itertools.groupby(path.noted, lambda pair: pair[0] or check):
            # Of a size that the claim itself binds, there is nothing to say.
            sizes = [
                size.text
                for size in claim.expressions()
                if size.literal is NOT_LITERAL and size.names & {*known, *symbols}
            ]
            parts = []
            for _, step in noted:
                if isinstance(step, Step):
                    parts.append(self._step(step.test))
                else:
                    symbols[step[0]] = ops.PARAMETER(data=step[0], kind=Kind.INT)
                    parts.append(f"[{step[0]} := {self._speller.value(self._python(step[1]))}]")
            code = self._mention(" and ".join(parts))
            rows.append(("test", expected_words(claim), code, self._actual(claim, check), *sizes))
        return rows, symbols

    def _actual(self, claim: checks.Check, whole: checks.Check) -> str:
        if not isinstance(whole, ArrayCheck):
            return actual_code(claim)
        field = claim.key if claim is whole or isinstance(claim, checks.SizesCheck) else claim
        key = (whole.key, whole.is_traced, whole.is_distributed, field)
        if key not in self._actuals:
            found = words_for(whole, claim, ops.PARAMETER(data=VALUE))
            code = self._speller.value(self._python(found)) if found else actual_code(claim)
            self._actuals[key] = self._mention(code)
        return self._actuals[key]

    def _spell_step(self, test: Term) -> str:
        test = self._python(test)
        if test.op is ops.READ:  # a list of one item is true
            return f"[{self._speller.value(test.args[0])}]"
        text = self._speller.test(test)
        is_junction = (test.args[0] if test.op is ops.NOT else test).op in (ops.ANY, ops.ALL)
        return f"({text})" if is_junction and " or " in text else text

    def _python(self, term: Term) -> Term:
        return term.rewritten(self._rewriter.rule).rewritten(_unspecialised)

    def _mention(self, code: str) -> str:
        self.words.update(re.findall(r"\b_\w+", code))
        return code


def _folded(rows: list[Row]) -> list[Row]:
    """With one row for each run of reads that are checked alike, such as a model's layers."""
    folded: list[Row] = []
    for body, group in itertools.groupby(rows, lambda row: row[0] == "read" and row[2:]):
        run = list(group)
        is_long = body and len(run) > 2
        folded += [("read_each", tuple(row[1] for row in run), *body)] if is_long else run
    return folded


def _scalars(check: checks.Check) -> list[Any]:
    """The check's operands, if all are plain enough to stand in a row as they are.

    A float is not, since rows are told apart by `==`, and nor is a bool.
    """
    literals = [operand.expression.literal for operand in check.operands()]
    return literals if all(type(it) in (int, str, type(None)) for it in literals) else []


def _unspecialised(term: Term) -> Term:
    """As lowering leaves a subscript or a length whose container's type is not known."""
    return term.op(*term.args, data="") if term.op in (ops.ITEM, ops.LEN) else term


def _worded(message: str | None, row: Row) -> Row:
    return ("message", message, (row,)) if message else row
