"""Adapt a plan to a back end, before deciding which of its terms get variables."""

from __future__ import annotations

from dataclasses import replace

from guardgen.plan import ops
from guardgen.plan.graph import Branch, Plan, Step, Switch
from guardgen.plan.terms import Kind, Term


class Rewriter:
    """The rewrites that suit both back ends. Each adds its own by overriding."""

    def rule(self, term: Term) -> Term:
        """Rewrite one term, whose arguments have been rewritten."""
        if term.op is ops.AMONG and (flag := term.args[0]).kind is Kind.BOOL:
            return ops.any_of(flag if wanted else ops.negate(flag) for wanted in term.data)
        return term

    def merge_steps(self, steps: list[Step]) -> list[Step]:
        """Merge neighbouring steps, before their terms are rewritten."""
        merged: list[Step] = []
        for step in steps:
            test = step.test
            if test.op is ops.AMONG and test.args[0].op is ops.EXACT and merged:
                (value,), wanted = test.args[0].args, test.data
                if len(wanted) == 1 and merged[-1].test is ops.is_type(value, "bool"):
                    step = merged.pop()._replace(test=ops.IDENTICAL(value, ops.literal(*wanted)))
            merged.append(step)
        return merged

    def merge_subjects(self, switch: Switch) -> Switch:
        return switch

    def __call__(self, plan: Plan) -> Plan:
        symbols = {term.rewritten(self.rule): name for term, name in plan.symbols.items()}
        return plan._replace(root=self._branch(plan.root), symbols=symbols)

    def _steps(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(map(self._step, self.merge_steps(list(steps))))

    def _step(self, step: Step) -> Step:
        """A routine's body is left for when that routine is lowered."""
        bodies = (
            tuple(map(self._steps, step.bodies)) if step.test.op is ops.OPTIONS else step.bodies
        )
        return Step(step.test.rewritten(self.rule), step.source, bodies=bodies)

    def _branch(self, branch: Branch) -> Branch:
        then = branch.then
        if isinstance(then, Switch):
            then = self.merge_subjects(then)
            then = then._replace(subjects=tuple(s.rewritten(self.rule) for s in then.subjects))
        return replace(branch, steps=self._steps(branch.steps), then=then).with_below(self._branch)
