"""Spell terms and statements by calling the template macro of the same name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from jinja2.runtime import Macro

from guardgen.emit.templates import macros
from guardgen.lower import ir
from guardgen.plan import ops
from guardgen.plan.terms import Term

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


class Words(NamedTuple):
    """What a macro says a test with. Given the opposite words, it spells the opposite test."""

    not_: str
    and_: str
    or_: str
    eq: str
    is_: str
    is_not: str
    in_: str = ""


class Speller:
    language: ClassVar[str]
    words: ClassVar[tuple[Words, Words]]  # for a test, and for its opposite

    def __init__(self, **context: Any) -> None:
        context |= {"value": self.value, "test": self.test, "statements": self.statements}
        self._macros: dict[str, Macro] = vars(macros(self.language).make_module(context))

    def macro(self, name: str) -> Macro:
        return self._macros[name]

    def statements(self, body: Iterable[ir.Statement]) -> str:
        return "".join([self._macros[type(s).__name__](s) for s in body]).rstrip("\n")

    def value(self, term: Term) -> str:
        return term.data.name if term.op is ir.VARIABLE else self._call(term)

    def arguments(self, term: Term) -> list[str]:
        return [self.value(arg) for arg in term.args]

    def _call(self, term: Term, *, negated: bool = False) -> str:
        name, data = term.op.name, term.data
        if term.op is ops.AMONG and (special := f"{term.args[0].op.name}_in") in self._macros:
            subject = term.args[0]
            name, args = special, [*self.arguments(subject), subject.data]
        else:
            args = self.arguments(term)
        macro = self._macros[name]
        if "args" in macro.arguments:  # it takes any number
            args = [args]
        if term.op is ops.ORDER and negated:
            data, negated = _OPPOSITES[data], False
        if data is not None or term.op is ops.LITERAL:
            args.append(data)
        if "says" in macro.arguments:
            return macro(*args, self.words[negated])
        return self.words[negated].not_ + macro(*args)

    def test(self, term: Term, negated: bool = False) -> str:
        """A term that is only tested for truth."""
        says = self.words[negated]
        if term.op is ops.NOT:
            return self.test(term.args[0], not negated)
        if term.op is ir.VARIABLE:
            return says.not_ + self.value(term)
        if term.op not in (ops.ALL, ops.ANY):
            return self._call(term, negated=negated)
        if not term.args:
            return self._macros["truth_value"]((term.op is ops.ALL) != negated)
        joiner = f" {says.and_ if term.op is ops.ALL else says.or_} "
        return joiner.join([self._part(part, term, negated) for part in term.args])

    def _part(self, part: Term, whole: Term, negated: bool) -> str:
        inner = part.args[0] if part.op is ops.NOT else part
        is_junction = inner.op in (ops.ALL, ops.ANY) and part.op is not whole.op
        text = self.test(part, negated)
        return f"({text})" if is_junction else text
