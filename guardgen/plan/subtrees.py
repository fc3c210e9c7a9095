"""Move each long run of steps about one object into a routine of its own.

Like runs, such as a model's layers, become one routine, no function grows large, and in C a routine
is the unit that a witness stands for. Steps keep their order.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from guardgen.plan import ops
from guardgen.plan.graph import ITEM, Branch, Plan, Routine, Step
from guardgen.plan.terms import Term

_CONSTANTS = (ops.OPERAND, ops.FROZEN, ops.LITERAL, ops.INTEGER)
_FIELDS = {ops.CLASS_OF: "__class__", ops.OWN_DICT: "__dict__", ops.NTH_VALUE: "values"}
_READS_IN_A_LOOP = 8  # what an `each` that reads from its items counts as
_MOST_STEPS = 200
READS_OF_A_MODEL = 64

# What the C headers can take notes of. A step with anything else stays in its frame.
_NOTED = frozenset(
    {*_CONSTANTS, ops.READ, ops.ATTR, ops.ITEM, ops.LOOKUP, ops.PRESENT, ops.IS_ABSENT}
    | {ops.ALL, ops.ANY, ops.NOT, ops.ORDER, ops.DIVIDE, ops.OPTIONS, ops.EACH}
    | {ops.AMONG, ops.TYPE_OF, ops.EXACT, ops.SAME, ops.EQUAL, ops.HAS_KEYS, ops.IN, ops.LEN}
    | {ops.IDENTICAL, ops.DISTINCT, ops.IS_HELD, ops.TYPE_IS_HELD, ops.IS_INSTANCE}
    | {ops.BOUND, ops.IN_SET, ops.IS_ITERATOR, ops.TRUTH, *_FIELDS}
)


class Policy(NamedTuple):
    """How many reads make a routine worth its call, and whether one may repeat another's reads."""

    reads_in_frame: int
    reads_in_outermost: int
    reads_in_inner: int
    may_repeat: bool


def outline(plan: Plan, policy: Policy) -> Plan:
    outliner = _Outliner(policy)
    for branch in plan.root.walk():
        outliner.survey(branch)
    if len(outliner.spans) + outliner.loops * _READS_IN_A_LOOP < policy.reads_in_frame:
        return plan
    root = outliner.outlined(plan.root)
    return plan._replace(root=root, repeated=frozenset(outliner.repeated))


@dataclass(slots=True)
class _Surveyed:
    step: Step
    number: int
    path: tuple[Term, ...]  # from a parameter or global to the one object that the step is about
    reads: frozenset[Term]
    loops: int


class _Outliner:
    def __init__(self, policy: Policy) -> None:
        self.loops = 0
        self.repeated: set[Term] = set()
        self._policy = policy
        self._steps: dict[int, list[_Surveyed]] = {}
        self._numbers = itertools.count()
        self._numbers_by_reads: dict[frozenset[Term], list[int]] = {}
        self._paths: dict[Term, tuple[Term, ...] | None] = {}
        self._reads: dict[Term, frozenset[Term]] = {}

    def survey(self, branch: Branch) -> None:
        self._steps[id(branch)] = [self._surveyed(s, next(self._numbers)) for s in branch.steps]

    def outlined(self, branch: Branch) -> Branch:
        steps = tuple(self.grouped(self._steps[id(branch)], 0))
        return replace(branch, steps=steps).with_below(self.outlined)

    def _surveyed(self, step: Step, number: int) -> _Surveyed:
        if step.bodies:
            within = _within(step)
            reads = _union([self._reads_of(inner.test) for inner in within])
            path = _common(self._path(inner.test) for inner in within) or ()
            looped = [t for s in within if s.test.op is ops.EACH for t in _deep_tests(s)[1:]]
            if any(self._path(test) == () or _has_other_root(test) for test in looped):
                path = ()
            is_loop = bool(path) and any(map(self._reads_of, looped))
        else:
            reads, path, is_loop = self._reads_of(step.test), self._path(step.test) or (), False
        self.loops += is_loop
        self._numbers_by_reads.setdefault(reads, [number, number])[1] = number
        return _Surveyed(step, number, path, reads, is_loop)

    @cached_property
    def spans(self) -> dict[Term, tuple[int, int]]:
        """The first and the last step with each read."""
        spans: dict[Term, tuple[int, int]] = {}
        for reads, (first, last) in self._numbers_by_reads.items():
            for read in reads:
                span = spans.get(read)
                spans[read] = (span[0], max(span[1], last)) if span else (first, last)
        return spans

    def _reads_of(self, term: Term) -> frozenset[Term]:
        if term not in self._reads:
            below = _union([self._reads_of(arg) for arg in term.args])
            self._reads[term] = below | {term} if term.op.once else below
        return self._reads[term]

    def _path(self, term: Term) -> tuple[Term, ...] | None:
        """None for a constant, and nothing for a term that cannot go into a routine."""
        if term not in self._paths:
            args = term.args
            path = self._path(args[0]) if len(args) == 1 else _common(map(self._path, args))
            if term.op in (ops.PARAMETER, ops.GLOBAL):
                path = (term,)
            elif not is_noted(term):
                path = ()
            elif path and path[-1] is _owner(term):
                path = (*path, term)
            self._paths[term] = path
        return self._paths[term]

    def grouped(self, steps: Sequence[_Surveyed], depth: int) -> Iterator[Step]:
        least = self._policy.reads_in_inner if depth else self._policy.reads_in_outermost
        for owner, group in itertools.groupby(steps, lambda s: s.path[depth : depth + 1]):
            run = list(group)
            path = _common({s.path for s in run}) if owner else None
            reads = _union([*{s.reads for s in run}]) - self._reads_of(path[-1]) if path else ()
            if path and len(reads) + _loop_reads(run) >= least:
                yield from self._routine(run, path, reads)
            else:
                yield from (s.step for s in run)

    def _routine(
        self, run: Sequence[_Surveyed], path: tuple[Term, ...], reads: Collection[Term]
    ) -> Iterable[Step]:
        subject = path[-1]
        first, last = run[0].number, run[-1].number
        if shared := {r for r in reads if self.spans[r][0] < first or self.spans[r][1] > last}:
            if not self._policy.may_repeat:
                return self.grouped(run, len(path))
            self.repeated |= shared
        call_reads = ops.READ(subject)
        inner = [s for s in run if s.step.test is not call_reads]
        steps = [_relative(step, subject) for step in self.grouped(inner, len(path))]
        count = len(reads) + _loop_reads(run)
        if len(steps) > _MOST_STEPS and self._policy.may_repeat:
            parts = list(_parts(steps))
            uses = Counter(read for part in parts for read in self._reads_in(part))
            self.repeated.update(read for read, count in uses.items() if count > 1)
            steps = [_call(ITEM, part, part[0].source, _MOST_STEPS) for part in parts]
        return [_call(subject, steps, _text(subject), count, _is_envelope(path, steps))]

    def _reads_in(self, steps: Iterable[Step]) -> frozenset[Term]:
        return _union([self._reads_of(inner.test) for step in steps for inner in _within(step)])


def _is_envelope(path: tuple[Term, ...], steps: Iterable[Step]) -> bool:
    """Whether the routine is about a container of arguments, with something large as an item.

    The container is likely new on each call, and its witness would only hide that of the item.
    """
    if path[0].op is not ops.PARAMETER or any(term.op is not ops.ITEM for term in path[1:]):
        return False
    calls = (step.test for step in steps if step.test.op is ops.SUBTREE)
    return any(
        call.data.reads >= READS_OF_A_MODEL
        and any(t.op is ops.ITEM and t.args[0] is ITEM for t in call.walk())
        for call in calls
    )


def _text(place: Term) -> str:
    owner = _owner(place)
    if owner is None:
        return str(place.data)
    if place.op is ops.NTH_VALUE:
        return f"{_text(owner)}.values()[{place.args[1].data}]"
    if place.op is ops.ITEM:
        return f"{_text(owner)}[{place.args[1].data!r}]"
    return f"{_text(owner)}.{_FIELDS.get(place.op) or place.data or place.args[0].data}"


def _loop_reads(run: Sequence[_Surveyed]) -> int:
    return sum(s.loops for s in run) * _READS_IN_A_LOOP


def _parts(steps: list[Step]) -> Iterator[list[Step]]:
    part: list[Step] = []
    for _, of_one_source in itertools.groupby(steps, lambda step: step.source):
        part += of_one_source
        if len(part) >= _MOST_STEPS // 2:
            yield part
            part = []
    if part:
        yield part


def _call(
    subject: Term, steps: Sequence[Step], source: str, reads: int, is_envelope: bool = False
) -> Step:
    routine = Routine((), tuple(step.test for step in steps), reads, is_envelope)
    return Step(ops.SUBTREE(subject, data=routine), source, bodies=(tuple(steps),))


def _relative(step: Step, subject: Term) -> Step:
    """The step as a routine has it, which knows the subject only as its item."""
    if step.test.op is not ops.OPTIONS:
        return Step(step.test.replaced(subject, ITEM), step.source, bodies=step.bodies)
    options = tuple(tuple(_relative(inner, subject) for inner in body) for body in step.bodies)
    tests = tuple(tuple(inner.test for inner in option) for option in options)
    return Step(ops.OPTIONS(data=tests), step.source, bodies=options)


def _within(step: Step) -> list[Step]:
    """The step, and those of its options."""
    options = step.bodies if step.test.op is ops.OPTIONS else ()
    return [step, *(s for option in options for inner in option for s in _within(inner))]


def _union(sets: list[frozenset[Term]]) -> frozenset[Term]:
    return sets[0] if len(sets) == 1 else frozenset().union(*sets)


def _deep_tests(step: Step) -> list[Term]:
    return [step.test, *(t for body in step.bodies for inner in body for t in _deep_tests(inner))]


def _has_other_root(test: Term) -> bool:
    return any(t.op in (ops.PARAMETER, ops.GLOBAL) and t is not ITEM for t in test.walk())


def is_noted(term: Term) -> bool:
    return term.op in _NOTED or ops.is_noted_field(term)


def _owner(term: Term) -> Term | None:
    """The object that the term is a fixed attribute or item of."""
    if term.op is ops.PRESENT:
        return term.args[0].args[0]
    is_fixed_item = term.op is ops.ITEM and term.args[1].op in _CONSTANTS
    return term.args[0] if is_fixed_item or term.op is ops.ATTR or term.op in _FIELDS else None


def _common(paths: Iterable[tuple[Term, ...] | None]) -> tuple[Term, ...] | None:
    common = None
    for path in paths:
        if common is None:
            common = path
        elif path is not None:
            while path[: len(common)] != common:
                common = common[:-1]
    return common
