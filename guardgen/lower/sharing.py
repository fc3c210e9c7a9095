"""Decide which terms get a variable, and what it is called."""

from collections import Counter
from collections.abc import Iterator

from guardgen.plan import ops
from guardgen.plan.graph import Branch, Plan, Step, Switch
from guardgen.plan.terms import Kind, Term


def essential(steps: tuple[Step, ...]) -> Iterator[Step]:
    """The steps, less each read that the next step begins with anyway."""
    for step, following in zip(steps, (*steps[1:], None), strict=False):
        if not (step.test.op is ops.READ and following and _begins(following.test, step.test)):
            yield step


def _begins(term: Term, read: Term) -> bool:
    while term.args and term is not read.args[0]:
        term = term.args[0]
    return term is read.args[0]


class Sharing:
    def __init__(self, plan: Plan) -> None:
        self._symbols = plan.symbols
        self._uses: Counter[Term] = Counter()
        self._sources: set[Term] = set()
        for branch in plan.root.walk():
            self._branch(branch)

    def deserves_variable(self, term: Term) -> bool:
        if term in self._symbols:
            return True
        return self._uses[term] > 1 and (term.op.once or term.op.named or term in self._sources)

    def _branch(self, branch: Branch) -> None:
        self._steps(branch.steps)
        if isinstance(branch.then, Switch):
            for subject in branch.then.subjects:
                self._count(subject)

    def _steps(self, steps: tuple[Step, ...]) -> None:
        self._sources.update(step.test.args[0] for step in steps if step.test.op is ops.READ)
        for step in essential(steps):
            self._count(step.test)
            if step.test.op is ops.OPTIONS:
                for option in step.bodies:
                    self._steps(option)

    def _count(self, term: Term) -> None:
        self._uses[term] += 1
        if term.op.once and self._uses[term] > 1:
            return  # its arguments are not evaluated again
        for arg in term.args:
            self._count(arg)
        if term.op.rereads:
            self._uses[term.args[0]] += 1

    def describe(self, term: Term) -> str:
        return self._symbols.get(term) or describe(term)


def describe(term: Term) -> str:
    """Words for what the term holds."""
    if term.op is ops.OPERAND:
        return str(term.data.expression)
    if not term.args:
        return str(term.data).strip("<>")
    first = describe(term.args[0])
    if term.op in (ops.ATTR, ops.LOOKUP, ops.STORED, ops.ASK):
        return str(term.data) if first == "item" else f"{first} {term.data}"
    if term.op is ops.ITEM:
        return f"{first} {describe(term.args[1])}"
    if term.op.name == "first":
        return f"{first} first"
    if term.op.named or term.op in (ops.CLASS_OF, ops.OWN_DICT, ops.NTH_VALUE):
        return f"{first} {term.op.name}"
    if term.op.runs_python:
        return f"{first} {'holds' if term.kind is Kind.BOOL else 'result'}"
    return first
