"""Skip to the entry whose operand a value may match, where many differ in a live object.

No table can be written for such entries, and two of their operands may even be one object. So the
table is made with the operands, and only rules entries out. C has no need of this: it makes such a
test in a fraction of a nanosecond.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from guardgen.plan import ops
from guardgen.plan.graph import Branch, FirstOf, Step
from guardgen.plan.terms import Kind, Op, Term
from guardgen.spec.checks import Operand
from guardgen.spec.expression import NOT_LITERAL

PLACE = Op("place", Kind.INT, raises=True, named=True)  # the Search

_FEWEST = {ops.TYPE_IS_HELD: 10, ops.IS_HELD: 10, ops.EQUAL: 5}  # fewer are quicker in turn
_MOST_IN_TURN = 2

_Subject = tuple[Op, Term]


class Search(NamedTuple):
    check: str  # the name of the operation
    operands: tuple[Operand, ...]


def with_searches(branch: Branch, read: frozenset[Term] = frozenset()) -> Branch:
    """`read` has the values that are known to have been read."""
    if not branch.below:
        return branch
    read |= {step.test.args[0] for step in branch.steps if step.test.op is ops.READ}
    branch = branch.with_below(lambda child: with_searches(child, read))
    if not isinstance(branch.then, FirstOf) or branch.then.exclusive:
        return branch
    return replace(branch, then=FirstOf(tuple(_searched(branch.below, read))))


def _searched(rivals: Sequence[Branch], read: frozenset[Term]) -> Iterator[Branch]:
    asked = [_operands(rival, read) for rival in rivals]
    start = 0
    while start < len(rivals):
        runs = {subject: _run(asked, start, subject) for subject in asked[start]}
        subject = max(runs, key=lambda subject: len(runs[subject]), default=None)
        if subject is None or len(runs[subject]) < _FEWEST[subject[0]]:
            yield rivals[start]
            start += 1
            continue
        (op, value), operands = subject, runs[subject]
        place = PLACE(value, data=Search(op.name, operands))
        run = rivals[start : start + len(operands)]
        yield _branch(_up_to(place, len(run)), place, run, 0)
        start += len(run)


def _operands(rival: Branch, read: frozenset[Term]) -> dict[_Subject, Operand]:
    tests = (step.test for step in rival.steps if step.test.op in _FEWEST)
    return {
        (test.op, test.args[0]): test.args[1].data
        for test in tests
        if test.args[0].op is ops.PARAMETER or test.args[0] in read
        if test.args[1].data.expression.literal is NOT_LITERAL
    }


def _run(
    asked: list[dict[_Subject, Operand]], start: int, subject: _Subject
) -> tuple[Operand, ...]:
    """The operands that the rivals from `start` on have for the subject, until one comes again."""
    operands: dict[Operand, None] = {}
    for own in map(asked.__getitem__, range(start, len(asked))):
        if subject not in own or own[subject] in operands:
            break
        operands[own[subject]] = None
    return tuple(operands)


def _up_to(place: Term, last: int) -> Term:
    return ops.compare("<=", place, ops.literal(last))


def _branch(test: Term, place: Term, rivals: Sequence[Branch], before: int) -> Branch:
    """The rivals behind a test. Halves are powers of two, so that a new last one moves few."""
    steps = (Step(test, "which entry may hold"),)
    if len(rivals) <= _MOST_IN_TURN:
        return Branch(steps, FirstOf(tuple(rivals)))
    half = 1 << (len(rivals) - 1).bit_length() - 1
    is_early = _up_to(place, before + half)
    is_late = ops.ANY(ops.NOT(is_early), ops.among(place, [0]))
    early = _branch(is_early, place, rivals[:half], before)
    late = _branch(is_late, place, rivals[half:], before + half)
    return Branch(steps, FirstOf((early, late)))
