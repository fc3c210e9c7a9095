"""Turn a plan into statements, and give each shared read its variable or its slot."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from guardgen.lower import ir
from guardgen.lower.sharing import Sharing, essential
from guardgen.names import Names
from guardgen.plan import graph, ops
from guardgen.plan.terms import Kind, Term
from guardgen.scoped_dict import ScopedDict

Routines = Callable[[graph.Step], ir.Function]
"""Gives the function that an `each` or a subtree calls."""

_SHORT_CIRCUITS = {
    ops.ALL: 1,
    ops.ANY: 1,
    ops.BOTH: 1,
    ops.EITHER: 1,
    ops.CHOOSE: 1,
    ops.COMPARE: 2,
}
"""How many arguments of these operations are certain to be evaluated."""


def lower(
    function: ir.Function,
    plan: graph.Plan,
    parameters: Sequence[Term],
    entry_names: Sequence[str],
    names: Names,
    routines: Routines,
) -> Names:
    """Fill in the function's body and slots. Returns the namespace with its variables added."""
    sharing = Sharing(plan)
    slots: set[Term] = set()
    while True:  # a read is only known to need a slot once its second path has been seen
        known = len(slots)
        lowering = _Lowering(sharing, slots, entry_names, copy.copy(names), routines)
        lowering.available.update(
            zip(parameters, (p.term for p in function.parameters), strict=True)
        )
        lowering.branch(plan.root)
        if len(slots) == known:
            break
    function.body = lowering.out
    function.slots = [variable for variable in lowering.variables.values() if variable.is_slot]
    return lowering.names


class _Lowering:
    def __init__(
        self,
        sharing: Sharing,
        slots: set[Term],
        entry_names: Sequence[str],
        names: Names,
        routines: Routines,
    ) -> None:
        self.out: list[ir.Statement] = []
        self.names = names
        self.variables: dict[Term, ir.Variable] = {}
        self.available: ScopedDict[Term, Term] = ScopedDict()  # certainly in a variable by now
        self._attempted: ScopedDict[Term, bool] = ScopedDict()  # perhaps evaluated by now
        self._types: ScopedDict[Term, str] = ScopedDict()
        self._sharing, self._slots = sharing, slots
        self._entry_names, self._routines = entry_names, routines
        self._pending = 0  # operations in the statement being built that may raise
        self._conditional = False
        self._shared_arm: tuple[Term, int] | None = None  # the entry found, and the arm's first

    @contextmanager
    def _nested(self) -> Iterator[list[ir.Statement]]:
        outer, self.out = self.out, []
        with self.available.scope(), self._types.scope():
            yield self.out
        self.out = outer

    def _exclusively(self, branches: Sequence[graph.Branch]) -> Iterator[graph.Branch]:
        """Visit branches of which only one runs, so that none has to expect another's reads."""
        attempted: list[Term] = []
        for branch in branches:
            with self._attempted.scope() as added:
                yield branch
            attempted += added
        for term in attempted:
            self._attempted.put(term, True)

    def _title(self, branch: graph.Branch) -> str:
        first, *rest = (self._entry_names[entry] for entry in sorted(branch.entries()))
        if self._shared_arm:  # which no one entry names, so that an edit to one renames nothing
            further = min(branch.entries()) - self._shared_arm[1]
            return f"the entry found + {further}" if further else "the entry found"
        if not rest:
            return first
        return branch.name or f"{first} {'to' if rest[1:] else 'and'} {rest[-1]}"

    def branch(self, branch: graph.Branch) -> None:
        self._steps(branch.steps)
        match branch.then:
            case graph.Hit(entry) if self._shared_arm:
                found, first = self._shared_arm
                self.out.append(
                    ir.Hit(ir.OFFSET(found, data=entry - first) if entry > first else found)
                )
            case graph.Hit(entry):
                self.out.append(ir.Hit(ops.literal(entry)))
            case graph.Switch() as switch:
                self._switch(switch, self._title(branch))
            case graph.FirstOf(()):
                self.out.append(ir.Test(ops.NEVER))
            case graph.FirstOf(branches, exclusive):
                for child in self._exclusively(branches) if exclusive else branches:
                    title = self._title(child)
                    self.out.append(ir.Comment(title, is_title=True))
                    with self._nested() as body:
                        self.branch(child)
                    # When the last one fails, so does its parent: it needs no block of its own.
                    self.out += body if child is branches[-1] else [ir.Block(title, body)]

    def _switch(self, switch: graph.Switch, title: str) -> None:
        self.out.append(ir.Comment(f"look up {title}"))
        self._pending = 0
        subjects = tuple(map(self._term, switch.subjects))
        found = ir.Variable(self.names.fresh("found"), Kind.INT)
        rows: list[ir.Row] = []
        alike: dict[object, list[graph.Branch]] = {}
        for keys, branch in switch.cases:
            entry = min(branch.entries())
            rows += (ir.Row(key, entry, self._title(branch)) for key in keys)
            alike.setdefault(_likeness(branch, entry), []).append(branch)
        arms = []
        samples = self._exclusively([branches[0] for branches in alike.values()])
        for sample, branches in zip(samples, alike.values(), strict=True):
            entries = [min(branch.entries()) for branch in branches]
            self._shared_arm = (found.term, entries[0]) if entries[1:] else None
            with self._nested() as body:
                self.branch(sample)
            self._shared_arm = None
            arms.append(ir.Arm(entries, body))
        self.out.append(ir.Switch(subjects, rows, found, arms))

    def _steps(self, steps: tuple[graph.Step, ...]) -> None:
        source = None
        for step in essential(steps):
            start = len(self.out)
            self._step(step)
            if step.source != source and len(self.out) > start:
                source = step.source
                self.out.insert(start, ir.Comment(source))

    def _step(self, step: graph.Step) -> None:
        self._pending = 0
        test = step.test
        if test.op is ops.OPTIONS and _is_optional(step):
            (is_none,), others = step.bodies
            condition = ops.negate(self._term(is_none.test))
            with self._nested() as body:
                self._steps(others)
            self.out.append(ir.When(condition, body or [ir.Test(ops.ALWAYS)]))
        elif test.op is ops.OPTIONS:
            self._options(step)
        elif test.op in (ops.EACH, ops.SUBTREE):
            arguments = [self._term(arg) for arg in test.args]
            self.out.append(ir.Test(test.op(*arguments, data=self._routines(step))))
        elif test.op is ops.READ:
            if any(term.op.raises for term in test.walk()):
                value = self._term(test.args[0])
                if self._pending:
                    self.out.append(ir.Evaluate(value))
        else:
            lowered = self._term(test)
            self.out.append(ir.Test(lowered))
            if test.op is ops.AMONG and test.args[0].op is ops.TYPE_OF:
                self._types.put(test.args[0].args[0], test.data[0])

    def _options(self, step: graph.Step) -> None:
        matched = ir.Variable(self.names.fresh(f"{step.source} matched"), Kind.BOOL)
        self.out.append(ir.Assign(ops.NEVER, matched))
        for number, option in enumerate(step.bodies, 1):
            with self._nested() as body:
                if number > 1:
                    body.append(ir.Test(ops.NOT(matched.term)))
                self._steps(option)
                body.append(ir.Assign(ops.ALWAYS, matched))
            self.out.append(ir.Block(f"{step.source} option {number}", body))
        self.out.append(ir.Test(matched.term))

    def _term(self, term: Term) -> Term:
        """Lower a term. A shared part gets a statement of its own where that keeps the order."""
        if term in self.available:
            return self.available[term]
        before = self._pending
        lowered = self._specialised(term, self._arguments(term))
        self._pending += lowered.op.raises
        if not self._sharing.deserves_variable(term):
            return lowered
        can_go_first = not self._conditional and before in (0, self._pending)
        if not can_go_first and not term.op.once:
            return lowered
        if term.op.once:
            if term in self._attempted:
                self._slots.add(term)
            self._attempted.put(term, True)
        variable = self._variable(term)
        self.available.put(term, variable.term)
        if not can_go_first:
            return (ir.RECALL if variable.is_slot else ir.STORE)(lowered, data=variable)
        self._pending = before
        self.out += (
            ir.fill(variable, [], lowered) if variable.is_slot else [ir.Assign(lowered, variable)]
        )
        return variable.term

    def _arguments(self, term: Term) -> list[Term]:
        certain = _SHORT_CIRCUITS.get(term.op, len(term.args))
        arguments = [self._term(arg) for arg in term.args[:certain]]
        for arg in term.args[certain:]:
            outer, self._conditional = self._conditional, True
            with self.available.scope():
                arguments.append(self._term(arg))
            self._conditional = outer
        return arguments

    def _specialised(self, term: Term, arguments: list[Term]) -> Term:
        """A subscript or a length is told its container's exact type, or else the empty string."""
        if term.op in (ops.ITEM, ops.LEN):
            return term.op(*arguments, data=self._types.get(term.args[0], ""))
        return term.with_args(arguments)

    def _variable(self, term: Term) -> ir.Variable:
        if term not in self.variables:
            name = self.names.fresh(self._sharing.describe(term))
            self.variables[term] = ir.Variable(name, term.kind, is_slot=term in self._slots)
        return self.variables[term]


def _is_optional(step: graph.Step) -> bool:
    """Whether the options are None, or else plain steps."""
    match step.bodies:
        case [[first], others] if first.test.op is ops.AMONG and first.test.data == ("NoneType",):
            is_flat = all(other.test.op is not ops.OPTIONS for other in others)
            return is_flat and first.test.args[0].op is ops.TYPE_OF
    return False


def _likeness(branch: graph.Branch, first: int) -> object:
    """Equal for cases that can share an arm, as only their entries' numbers differ."""
    if isinstance(branch.then, graph.Switch):
        return object()
    tests = tuple(step.test for step in branch.steps)
    if isinstance(branch.then, graph.Hit):
        return tests, branch.then.entry - first
    return tests, tuple(_likeness(child, first) for child in branch.below)
