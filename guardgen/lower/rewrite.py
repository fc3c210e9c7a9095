"""Adapt a plan to a back end, before deciding which of its terms get variables."""

from __future__ import annotations

from dataclasses import replace

from guardgen.plan import ops
from guardgen.plan.graph import Branch, Case, FirstOf, Plan, Step, Switch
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
        return Plan(self._branch(plan.root), symbols)

    def _steps(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(
            Step(
                step.test.rewritten(self.rule),
                step.source,
                bodies=tuple(map(self._steps, step.bodies)),
            )
            for step in self.merge_steps(list(steps))
        )

    def _branch(self, branch: Branch) -> Branch:
        then = branch.then
        if isinstance(then, FirstOf):
            then = then._replace(branches=tuple(map(self._branch, then.branches)))
        elif isinstance(then, Switch):
            then = self.merge_subjects(then)
            then = Switch(
                tuple(subject.rewritten(self.rule) for subject in then.subjects),
                tuple(Case(case.keys, self._branch(case.branch)) for case in then.cases),
            )
        return replace(branch, steps=self._steps(branch.steps), then=then)
