"""Test a value's type in the function that relies on it.

A routine reads for itself what its frame, or another routine, has read before. User code may have
changed that value in between, and C must never read an object as what it is not.
"""

from collections.abc import Iterable
from dataclasses import replace

from guardgen.plan import ops
from guardgen.plan.graph import Branch, Step, Switch
from guardgen.plan.terms import Kind, Term
from guardgen.scoped_dict import ScopedDict


def with_proofs(root: Branch) -> Branch:
    return _Prover().branch(root)


class _Prover:
    def __init__(self) -> None:
        self._proven: ScopedDict[Term, bool] = ScopedDict()

    def branch(self, branch: Branch) -> Branch:
        with self._proven.scope():
            steps = self._steps(branch.steps)
            if isinstance(branch.then, Switch):
                steps += self._proofs(branch.then.subjects, "what is looked up")
            return replace(branch, steps=steps).with_below(self.branch)

    def _steps(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        out: list[Step] = []
        for step in steps:
            if _is_logic(step.test):
                step = step._replace(test=self._in_place(step.test))
            else:
                out += self._proofs([step.test], step.source)
            if step.test.op is ops.OPTIONS:
                step = step._replace(bodies=tuple(map(self._option, step.bodies)))
            self._learn(step.test)
            out.append(step)
        return tuple(out)

    def _option(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        with self._proven.scope():
            return self._steps(steps)

    def _learn(self, test: Term) -> None:
        self._proven.put(test, True)
        if test.op is ops.AMONG and test.args[0].op is ops.TYPE_OF:
            self._proven.put(ops.IS_ARRAY(*test.args[0].args, data=test.data[0]), True)

    def _proofs(self, terms: Iterable[Term], source: str) -> tuple[Step, ...]:
        missing = self._missing(terms)
        for proof in missing:
            self._learn(proof)
        return tuple(Step(proof, source) for proof in missing)

    def _missing(self, terms: Iterable[Term]) -> list[Term]:
        inner_first = [inner for term in terms for inner in reversed([*term.walk()])]
        proofs = dict.fromkeys(proof for inner in inner_first for proof in _proofs_for(inner))
        return [proof for proof in proofs if proof not in self._proven]

    def _in_place(self, test: Term) -> Term:
        """Within `and` and `or`, a proof must only be asked for where its test is reached."""
        if not _is_logic(test):
            return ops.all_of([*self._missing([test]), test])
        parts = []
        with self._proven.scope():
            for part in test.args:
                parts.append(self._in_place(part))
                if test.op is ops.ALL:
                    self._learn(part)
        return test.with_args(parts)


def _is_logic(test: Term) -> bool:
    return test.op in (ops.ALL, ops.ANY) or (test.op is ops.NOT and _is_logic(test.args[0]))


def _proofs_for(term: Term) -> list[Term]:
    if term.op is ops.EXACT and term.args[0].op is not ops.INDEX:
        return [ops.is_type(term.args[0], term.data)]
    if (
        term.op is ops.SAME
        and term.args[0].kind is Kind.OBJECT
        and term.args[0].op is not ops.INDEX
    ):
        return [ops.is_type(term.args[0], type(term.args[1].data).__name__)]
    library = ops.library_of(term)
    if library is None or term.op is ops.IS_ARRAY:
        return []
    unproven = (array for array in term.args if array.op not in (ops.PLAIN, ops.REPORTED))
    return [ops.IS_ARRAY(array, data=library) for array in unproven]
