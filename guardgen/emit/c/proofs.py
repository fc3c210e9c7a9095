"""Test a value's type in the function that relies on it.

A routine reads for itself what its frame, or another routine, has read before. User code may have
changed that value in between, and C must never read an object as what it is not.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from guardgen.plan import ops
from guardgen.plan.graph import Branch, Step, Switch
from guardgen.plan.terms import Kind, Term
from guardgen.scopes import ScopedDict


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
        missing = dict.fromkeys(proof for term in terms for proof in self._missing(term))
        for proof in missing:
            self._learn(proof)
        return tuple(Step(proof, source) for proof in missing)

    def _missing(self, term: Term) -> Iterator[Term]:
        if term.op is ops.ALL:
            with self._proven.scope():
                for part in term.args:
                    yield from self._missing(part)
                    self._learn(part)
            return
        for arg in term.args:
            yield from self._missing(arg)
        if (proof := _proof_for(term)) and proof not in self._proven:
            yield proof


def _proof_for(term: Term) -> Term | None:
    if not term.args or (value := term.args[0]).op in (ops.PLAIN, ops.INDEX):
        return None
    if term.op is ops.EXACT:
        return ops.is_type(value, term.data)
    if term.op is ops.SAME and value.kind is Kind.OBJECT:
        return ops.is_type(value, type(term.args[1].data).__name__)
    library = ops.library_of(term)
    return ops.IS_ARRAY(value, data=library) if library and term.op is not ops.IS_ARRAY else None
