"""Merge neighbouring entries: do what they share once, and switch on where they differ.

First-match order is kept, because only neighbours merge and a switch only separates entries that
exclude each other. No step is copied, so the graph is never larger than the spec. A step that may
run user code is only moved to where the first of the entries would have run it anyway.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

from guardgen.plan import ops
from guardgen.plan.graph import Branch, Case, FirstOf, Hit, Step, Switch
from guardgen.plan.terms import Term

_FEWEST_FOR_TABLE = 4  # fewer cases are quicker to test in turn
_DEEPEST = 24  # entries that each share a little more than the last would nest without end


def factor(branch: Branch, depth: int = 0) -> Branch:
    if not isinstance(branch.then, FirstOf):
        return branch
    rivals = [_Rival(child) for child in _spliced(branch.below)]
    merged = list(_merge(rivals, depth))
    if len(merged) == 1:
        (only,) = merged
        return Branch(branch.steps + only.steps, only.then, branch.name or only.name)
    return replace(branch, then=FirstOf(tuple(merged)))


def _spliced(branches: Sequence[Branch]) -> Iterator[Branch]:
    for branch in branches:
        if branch.steps:
            yield branch
        elif isinstance(branch.then, Hit):
            yield branch
            return
        else:
            yield from _spliced(branch.below)


class _Rival:
    """One of the branches that compete for a call, indexed by its tests."""

    def __init__(self, branch: Branch) -> None:
        self.branch = branch
        self.steps = {step.test: step for step in branch.steps}
        self.keys = {test.args[0]: test for test in self.steps if test.op is ops.AMONG}

    def can_move_up(self, step: Step, done: Container[Term] = ()) -> bool:
        return step.pure and all(need in done or need not in self.steps for need in step.needs)

    def without(self, tests: Container[Term]) -> Branch:
        steps = tuple(step for step in self.branch.steps if step.test not in tests)
        return replace(self.branch, steps=steps)


def _merge(rivals: list[_Rival], depth: int) -> Iterator[Branch]:
    start = 0
    while start < len(rivals):
        first = rivals[start]
        sharing, keyed = 1, 1
        subjects: dict[Term, int] = {}
        if depth < _DEEPEST and start + 1 < len(rivals):
            for place, step in enumerate(first.branch.steps):
                movable = first.can_move_up(step)
                if movable or place == 0:
                    sharing = max(sharing, _run_sharing(rivals, start, step.test))
                if (
                    movable
                    and step.test.op is ops.AMONG
                    and first.keys[step.test.args[0]] is step.test
                ):
                    subject = step.test.args[0]
                    subjects[subject] = _run_keyed(rivals, start, subject)
            keyed = max(subjects.values(), default=1)
        run = rivals[start : start + max(sharing, keyed)]
        if keyed > sharing:
            yield _switch(run, [s for s, length in subjects.items() if length == keyed], depth)
        else:
            yield _hoist(run, depth) if sharing > 1 else factor(first.branch, depth)
        start += len(run)


def _run_sharing(rivals: list[_Rival], start: int, test: Term) -> int:
    """How many rivals in a row have this test."""
    end = start
    while end < len(rivals) and test in rivals[end].steps:
        end += 1
    return end - start


def _run_keyed(rivals: list[_Rival], start: int, subject: Term) -> int:
    """How many rivals in a row ask this subject for the same constants or for wholly other ones."""
    asked: dict[Any, Term] = {}
    end = start
    while end < len(rivals) and (test := rivals[end].keys.get(subject)):
        if any(asked.setdefault(value, test) is not test for value in test.data):
            break
        end += 1
    return end - start


def _hoist(run: list[_Rival], depth: int) -> Branch:
    first = run[0]
    shared: dict[Term, Step] = {}
    for place, step in enumerate(first.branch.steps):
        is_next = place == len(shared)
        if (is_next or first.can_move_up(step, shared)) and all(step.test in r.steps for r in run):
            shared[step.test] = step
    rest = FirstOf(tuple(rival.without(shared) for rival in run))
    return factor(Branch(tuple(shared.values()), rest), depth + 1)


def _switch(run: list[_Rival], candidates: list[Term], depth: int) -> Branch:
    # A type is no key for a table, since hashing it may run a metaclass's code.
    subjects = _table_subjects(run, candidates) or candidates[:1]
    groups: dict[tuple[Term, ...], list[_Rival]] = {}
    for rival in run:
        groups.setdefault(tuple(rival.keys[subject] for subject in subjects), []).append(rival)
    arms = {
        tests: factor(
            Branch((), FirstOf(tuple(rival.without(tests) for rival in group))), depth + 1
        )
        for tests, group in groups.items()
    }
    if len(arms) < _FEWEST_FOR_TABLE or subjects[0].op is ops.TYPE_OF:
        tested = [
            replace(arm, steps=tuple(groups[tests][0].steps[test] for test in tests) + arm.steps)
            for tests, arm in arms.items()
        ]
        return Branch((), FirstOf(tuple(tested), exclusive=True))
    cases = [
        Case(tuple(itertools.product(*(test.data for test in tests))), arm)
        for tests, arm in arms.items()
    ]
    return Branch((), Switch(tuple(subjects), tuple(cases)))


def _table_subjects(run: list[_Rival], candidates: list[Term]) -> list[Term]:
    """At most one may have several constants in an entry, or the rows would multiply."""
    values = [subject for subject in candidates if subject.op is not ops.TYPE_OF]
    plural = [s for s in values if any(len(rival.keys[s].data) > 1 for rival in run)]
    return [subject for subject in values if subject not in plural[1:]]
