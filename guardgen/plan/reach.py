"""Find the entries that no call can select, and drop them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from guardgen.plan import ops
from guardgen.plan.facts import Facts
from guardgen.plan.graph import Branch, FirstOf, Hit
from guardgen.plan.results import RESULT
from guardgen.plan.terms import Term

NOTHING = Branch((), FirstOf(()))


def prune(root: Branch) -> tuple[Branch, dict[int, int | None]]:
    """The tree without its dead entries, and those entries.

    Each maps to the earlier entry that hides it, or to None if its checks contradict each other.
    """
    pruner = _Pruner(has_rivals=len([*root.entries()]) > 1)
    return pruner.branch(root, None) or NOTHING, pruner.dead


def _tokens(test: Term) -> list[Hashable]:
    """What a test is filed under. A test that implies it has its first token among these."""
    return [(test.args[0], value) for value in test.data] if test.op is ops.AMONG else [test]


def _is_certain(test: Term) -> bool:
    """Whether it is a `returns` that cannot raise, and so lets no call through to a later entry."""
    return test.op is RESULT and not any(t.op.raises for part in test.args for t in part.walk())


@dataclass
class _Trie:
    """The paths to the entries seen so far, so that a new one need not be compared with each."""

    entry: int | None = None
    children: dict[Term, _Trie] = field(default_factory=dict)
    tests: dict[Hashable, list[Term]] = field(default_factory=dict)

    def add(self, path: list[Term], entry: int) -> None:
        node = self
        for test in path:
            if test not in node.children:
                node.children[test] = _Trie()
                for token in _tokens(test):
                    node.tests.setdefault(token, []).append(test)
            node = node.children[test]
        node.entry = entry

    def first_implied(self, path: list[Term], facts: Facts) -> int | None:
        tokens = {token for test in path for token in _tokens(test)[:1]}
        found, pending = [], [self]
        while pending:
            node = pending.pop()
            if node.entry is not None:
                found.append(node.entry)
            few, many = sorted((node.tests.keys(), tokens), key=len)
            tests = {test for token in few if token in many for test in node.tests[token]}
            pending += (node.children[test] for test in tests if facts.verdict(test))
        return min(found, default=None)


class _Pruner:
    def __init__(self, has_rivals: bool) -> None:
        self._has_rivals = has_rivals
        self.dead: dict[int, int | None] = {}
        self._facts = Facts()
        self._earlier = _Trie()

    def branch(self, branch: Branch, above: list[Term] | None) -> Branch | None:
        """`above` has the tests on the way here, less the root's, which every entry shares."""
        tests = [step.test for step in branch.steps if not _is_certain(step.test)]
        if ops.NEVER in tests:
            self.dead.update(dict.fromkeys(branch.entries()))
            return None
        if not self._has_rivals:
            tests = []
        path = [] if above is None else above + tests
        with self._facts.scope():
            for test in tests:
                self._facts.learn(test)
            if isinstance(branch.then, Hit):
                return branch if self._is_reachable(branch.then.entry, path) else None
            kept = [live for child in branch.below if (live := self.branch(child, path))]
        return replace(branch, then=FirstOf(tuple(kept))) if kept else None

    def _is_reachable(self, entry: int, path: list[Term]) -> bool:
        hiding = self._earlier.first_implied(path, self._facts)
        if hiding is None:
            self._earlier.add(path, entry)
        else:
            self.dead[entry] = hiding
        return hiding is None
