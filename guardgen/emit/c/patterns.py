"""What is particular to C that is generated from a pattern.

Holes and operands are numbered together: the holes first, then each use of an operand.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from guardgen.emit.namespace import Namespace
from guardgen.pattern.model import Pattern, number_of
from guardgen.plan import ops
from guardgen.plan.graph import Branch, Step
from guardgen.plan.terms import Kind, Op
from guardgen.spec.checks import Operand
from guardgen.spec.holes import Hole

IS_WORD = Op("is_word", Kind.BOOL, keeps_ints=True)  # the Hole
IS_KEY = Op("is_key", Kind.BOOL, keeps_ints=True)  # the Key
"""A test against one constant that, if it fails, reports what it found, to look a row up by."""


class Key(NamedTuple):
    how: str  # word, text, object or type
    constant: Hole | Operand


class PatternNamespace(Namespace):
    """`bind` is given all that varies between the specs of a pattern, in sequences."""

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern.spec(), standalone=False)
        self._hole_count = sum(part[0] is Hole for part in pattern.parts)
        uses = [operand for frame in self.spec.frames for operand in frame.operands()]
        self._uses = {operand: number for number, operand in reversed([*enumerate(uses)])}
        self.others: set[int] = set()  # the numbers of the constants that are not only keys
        self.has_rows = pattern.has_rows

    def number(self, constant: Hole | Operand) -> int:
        if isinstance(constant, Hole):
            return constant.number
        return self._hole_count + self._uses[constant]

    def given(self, constant: Hole | Operand) -> str:
        """Python text for a constant, which does not count as a use of it."""
        return repr(constant) if isinstance(constant, Hole) else f"operands[{self._uses[constant]}]"

    def use(self, constant: Hole | Operand) -> int:
        self.others.add(number := self.number(constant))
        return number

    def literal(self, value: Any) -> str:
        if type(value) is Hole:
            self.use(value)
        return super().literal(value)

    def operand(self, operand: Operand) -> str:
        self.use(operand)
        return self.given(operand)

    def global_name(self, name: str) -> str:
        return f"objects[{number_of(name)}]"

    def parameter_name(self, name: str) -> str:
        return f"names[{number_of(name)}]"

    def externs(self) -> list[str]:
        return ["holes", "operands", "words", "names", "objects"]


def with_keys(root: Branch) -> Branch:
    """For a function whose steps must all hold, so that a failed one is the reason for a miss."""
    return replace(root, steps=tuple(map(_keyed, root.steps))).with_below(with_keys)


def _keyed(step: Step) -> Step:
    test = step.test
    if test.op is IS_WORD:
        key = Key("word", test.data)
    elif test.op is ops.AMONG and type(test.data[0]) is Hole:
        key = Key("text", *test.data)
    elif test.op in (ops.IS_HELD, ops.TYPE_IS_HELD):
        key = Key("object" if test.op is ops.IS_HELD else "type", test.args[1].data)
    else:
        return step
    return step._replace(test=IS_KEY(test.args[0], data=key))
