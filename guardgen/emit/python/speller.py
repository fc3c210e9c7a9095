"""Spell terms in Python, with the parentheses that its precedence asks for."""

import keyword

from guardgen.emit.namespace import Namespace
from guardgen.emit.spelling import Speller, Words
from guardgen.lower import ir
from guardgen.plan import ops
from guardgen.plan.terms import Kind, Term

_LEVELS = (
    *("if", "or", "and", "not", "compare", "|", "^", "&", "<< >>", "+ -", "* / // % @"),
    *("sign", "**", "number", "primary"),
)
_LEVEL = {word: level for level, words in enumerate(_LEVELS) for word in words.split()}
_OP_LEVELS = {ops.CHOOSE: "if", ops.EITHER: "or", ops.BOTH: "and", ops.COMPARE: "compare"}
_LOGIC = (ops.TRUTH, ops.ALL, ops.ANY, ops.NOT)
_COMPARISONS = (ops.COMPARE, ops.ORDER, ops.AMONG, ops.IDENTICAL, ops.IN, ops.SAME)


def _is_plain_negation(term: Term) -> bool:
    """Whether it is spelled with one `not`, or its like, which gives a bool as it is."""
    return term.op is ops.NOT and term.args[0].op in (ops.TRUTH, ops.AMONG, ops.IDENTICAL, ops.IN)


def _level(term: Term) -> int:
    if _is_plain_negation(term):
        return _LEVEL["not"]
    if term.op in (ops.BINARY, ops.DIVIDE):
        return _LEVEL[term.data]
    if term.op is ops.UNARY:
        return _LEVEL["sign"]
    if term.op in (ops.INTEGER, ops.LITERAL) and type(term.data) in (int, float):
        return _LEVEL["sign" if str(term.data).startswith("-") else "number"]
    if term.kind is Kind.BOOL and term.op not in (*_LOGIC, ir.VARIABLE):
        return _LEVEL["compare"]
    return _LEVEL[_OP_LEVELS.get(term.op, "primary")]


def _least_level(term: Term, place: int) -> int:
    """The loosest operator that an argument can have without parentheses."""
    if term.op is ops.BINARY and term.data == "**":
        return _LEVEL["sign" if place else "number"]
    if term.op in (ops.BINARY, ops.DIVIDE, ops.UNARY):
        return _level(term) + place
    if term.op in _COMPARISONS:
        return _LEVEL["|"]
    if term.op in _OP_LEVELS:
        return _level(term) + 1
    if term.op is ops.TRUTH:
        return _LEVEL["compare"]
    is_enclosed = place or term.op in (ops.DISPLAY, ir.STORE)
    return 0 if is_enclosed else _LEVEL["primary"]


class PythonSpeller(Speller):
    language = "python"
    words = (
        Words(not_="", and_="and", or_="or", eq="==", is_="is", is_not="is not", in_="in"),
        Words(not_="not ", and_="or", or_="and", eq="!=", is_="is not", is_not="is", in_="not in"),
    )

    def __init__(self, namespace: Namespace) -> None:
        super().__init__(g=namespace, is_name=_is_name)

    def value(self, term: Term) -> str:
        if _is_plain_negation(term):
            return self.test(term)
        if term.op in _LOGIC:
            return self.macro("to_bool")(self.test(term)) if term.args else self.test(term)
        return super().value(term)

    def arguments(self, term: Term) -> list[str]:
        spelled = []
        for place, arg in enumerate(term.args):
            if term.op is ops.CHOOSE and not place:
                text = self.test(arg)
            elif arg.op is ir.VARIABLE:
                text = arg.data.name
            else:
                text = self.value(arg)
                text = f"({text})" if _level(arg) < _least_level(term, place) else text
            spelled.append(text)
        return spelled


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)
