"""The steps of a plan in words: as Python where Python is plain, and otherwise in English."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from guardgen.cli.tree import array_words
from guardgen.lower.sharing import essential
from guardgen.plan import ops
from guardgen.plan.expand import FIRST
from guardgen.plan.graph import ITEM, Step
from guardgen.plan.remainders import LOW_BITS
from guardgen.plan.results import RESULT, value_of
from guardgen.plan.terms import Term
from guardgen.spec.expression import NOT_LITERAL, Expression


class Level(enum.IntEnum):
    """How tightly a phrase holds together."""

    LOGIC = enum.auto()
    TEST = enum.auto()
    ARITHMETIC = enum.auto()
    ATOM = enum.auto()


class Phrase(NamedTuple):
    text: str
    level: Level = Level.ATOM

    def within(self, level: Level) -> str:
        """The text as a part of something that binds at this level."""
        return self.text if self.level > level else f"({self.text})"


# The fields are a term's arguments and its data. Any other operation reads as a call of its name.
_VALUES = {
    ops.ATTR: "{0}.{data}",
    ops.LOOKUP: "{0}.{data}",
    ops.TYPE_OF: "type({0})",
    ops.CLASS_OF: "type({0})",
    ops.OWN_DICT: "vars({0})",
    ops.NTH_VALUE: "list({0}.values())[{1}]",
    FIRST: "first({0})",
    ops.LEN: "len({0})",
    ops.REPR: "repr({0})",
    **array_words.VALUES,
}
# Each test, and its opposite.
_TESTS = {
    ops.IDENTICAL: ("{0} is {1}", "{0} is not {1}"),
    ops.IS_HELD: ("{0} is {1}", "{0} is not {1}"),
    ops.TYPE_IS_HELD: ("type({0}) is {1}", "type({0}) is not {1}"),
    ops.IN: ("{0} in {1}", "{0} not in {1}"),
    ops.IN_SET: ("{0} in {1}", "{0} not in {1}"),
    ops.SAME: ("{0} strictly equals {1}", "{0} differs from {1}"),
    ops.EQUAL: ("{0} strictly equals {1}", "{0} differs from {1}"),
    ops.HAS_KEYS: ("{0} has exactly the keys {1}", "{0} has other keys than {1}"),
    ops.IS_INSTANCE: ("{0} is an instance of {1}", "{0} is no instance of {1}"),
    ops.IS_ITERATOR: ("{0} is an iterator", "{0} is no iterator"),
    ops.IS_ABSENT: ("{0} is absent", "{0} is present"),
    **array_words.TESTS,
    ops.READ: ("{0} can be read", "{0} cannot be read"),
}
_TYPES = {"NoneType": "None", **array_words.TYPES}
_TRANSPARENT = (LOW_BITS, ops.EXACT, ops.PRESENT, ops.INDEX, *array_words.TRANSPARENT)
_JUNCTIONS = {ops.ALL: " and ", ops.BOTH: " and ", ops.ANY: " or ", ops.EITHER: " or "}
_BRACKETS = {"tuple": "({})", "list": "[{}]", "set": "{{{}}}", "slice": "slice({})"}


class Words:
    def __init__(self, passed: Mapping[Term, Phrase] = {}) -> None:
        """`passed` says what the parameters of an `each`'s body stand for."""
        self._passed = passed

    def lines(self, steps: tuple[Step, ...]) -> Iterator[str]:
        for step in essential(steps):
            test = step.test
            if test.op is ops.EACH:
                yield from self._each(test, step.bodies[0])
            elif test.op is RESULT:
                yield f"returns {self.phrase(value_of(test)).text}"
            elif test.op is ops.OPTIONS:
                yield from self._options(step.bodies)
            else:
                yield self.phrase(test).text

    def _each(self, test: Term, body: tuple[Step, ...]) -> Iterator[str]:
        items, *others = map(self.phrase, test.args)
        item = Phrase(f"{items.within(Level.ARITHMETIC)}[*]")
        inner = Words({ITEM: item, **dict(zip(test.data.parameters, others, strict=True))})
        yield f"for each item of {items.text}:"
        yield from (f"  {line}" for line in inner._lines_or_anything(body))

    def _options(self, bodies: Sequence[tuple[Step, ...]]) -> Iterator[str]:
        yield "any of:"
        for body in bodies:
            first, *rest = self._lines_or_anything(body)
            yield f"- {first}"
            yield from (f"  {line}" for line in rest)

    def _lines_or_anything(self, steps: tuple[Step, ...]) -> list[str]:
        return list(self.lines(steps)) or ["anything"]

    def phrase(self, term: Term) -> Phrase:
        op = term.op
        if term in self._passed:
            return self._passed[term]
        if op in _TRANSPARENT:
            return self.phrase(term.args[0])
        if op in (ops.AMONG, ops.NOT, ops.TRUTH) or op in _TESTS:
            return self._test(term, negated=False)
        if not term.args and op is not ops.DISPLAY:
            return _leaf(term)
        return _compound(term, [self.phrase(arg) for arg in term.args])

    def _test(self, term: Term, *, negated: bool) -> Phrase:
        if term.op is ops.NOT:
            return self._test(term.args[0], negated=not negated)
        if term.op is ops.AMONG:
            return self._among(term.args[0], term.data, negated=negated)
        if term.op in _TESTS:
            parts = [self.phrase(arg).within(Level.TEST) for arg in term.args]
            return Phrase(_TESTS[term.op][negated].format(*parts, data=term.data), Level.TEST)
        it = self.phrase(term.args[0] if term.op is ops.TRUTH else term)
        return Phrase(f"not {it.within(Level.TEST)}", Level.TEST) if negated else it

    def _among(self, subject: Term, values: Sequence[Any], *, negated: bool) -> Phrase:
        if subject.op in _TESTS and len(values) == 1:
            return self._test(subject, negated=negated == values[0])
        shown = ", ".join(constant(subject, value) for value in values)
        verbs = ("==", "!=")
        if len(values) > 1:
            verbs, shown = ("in", "not in"), f"{{{shown}}}"
        elif subject.op is ops.TYPE_OF:
            verbs = ("is", "is not")
            if shown in _TYPES:
                subject, shown = subject.args[0], _TYPES[shown]
        it = self.phrase(subject).within(Level.TEST)
        return Phrase(f"{it} {verbs[negated]} {shown}", Level.TEST)


def constant(subject: Term, value: Any) -> str:
    """One of the values that a subject is tested against."""
    return str(value) if subject.op in (ops.TYPE_OF, ops.DTYPE, ops.DEVICE) else repr(value)


def _leaf(term: Term) -> Phrase:
    if term in (ops.ALWAYS, ops.NEVER):
        return Phrase(str(term is ops.ALWAYS))
    if term.op is ops.OPERAND:
        return _operand(term.data.expression)
    if term.op in (ops.LITERAL, ops.INTEGER):
        text = repr(term.data)
        return Phrase(text, Level.ARITHMETIC if text.startswith("-") else Level.ATOM)
    return Phrase(str(term.data))


def _operand(expression: Expression) -> Phrase:
    """Marked where it could be taken for something that each call evaluates."""
    is_name = all(part.isidentifier() for part in expression.text.split("."))
    is_plain = is_name or expression.literal is not NOT_LITERAL
    return Phrase(expression.text if is_plain else f"once({expression})")


def _compound(term: Term, args: list[Phrase]) -> Phrase:
    op, data = term.op, term.data
    texts = [arg.text for arg in args]
    atoms = [arg.within(Level.ARITHMETIC) for arg in args]
    if op in _VALUES:
        return Phrase(_VALUES[op].format(*atoms, data=data))
    if op in _JUNCTIONS:
        return Phrase(_JUNCTIONS[op].join(arg.within(Level.LOGIC) for arg in args), Level.LOGIC)
    match op:
        case ops.ITEM:
            return Phrase(f"{atoms[0]}[{texts[1]}]")
        case ops.CALL:
            keywords = [""] * (len(args) - len(data)) + [f"{keyword}=" for keyword in data]
            return Phrase(f"{atoms[0]}({', '.join(map(str.__add__, keywords[1:], texts[1:]))})")
        case ops.DISPLAY if data == "dict":
            return Phrase(f"{{{', '.join(map('{}: {}'.format, texts[::2], texts[1::2]))}}}")
        case ops.DISPLAY:
            comma = "," if data == "tuple" and len(args) == 1 else ""
            return Phrase(_BRACKETS[data].format(", ".join(texts) + comma))
        case ops.UNARY:
            return Phrase(f"{data}{atoms[0]}", Level.ARITHMETIC)
        case ops.BINARY | ops.DIVIDE:
            return Phrase(f" {data} ".join(atoms), Level.ARITHMETIC)
        case ops.COMPARE | ops.ORDER:
            first, *rest = (arg.within(Level.TEST) for arg in args)
            links = map(" {} {}".format, data if op is ops.COMPARE else [data], rest)
            return Phrase(first + "".join(links), Level.TEST)
        case ops.CHOOSE:
            condition, then, otherwise = (arg.within(Level.LOGIC) for arg in args)
            return Phrase(f"{then} if {condition} else {otherwise}", Level.LOGIC)
    return Phrase(f"{op.name}({', '.join(texts)})")
