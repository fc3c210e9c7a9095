"""Derive every release, and every jump, from where each variable is last used.

References are released in the reverse of the order they were taken. So whatever is held at any
point is a stack, one rung of cleanup per variable serves every failure, and the size stays linear.
"""

from __future__ import annotations

from dataclasses import replace

from guardgen.lower import ir
from guardgen.lower.split import PART
from guardgen.names import Names
from guardgen.plan import ops

_MOST_INLINE = 4  # a hit that has more to release goes through the rungs


def add_cleanup(function: ir.Function, labels: Names) -> ir.Function:
    """Replace blocks with labels, and release everything on every way out."""
    cleaner = _Cleaner(function.slots, labels)
    done = ir.Label("done")
    body = cleaner.body(function.body, done, [])
    if cleaner.is_used(done):
        body += [ir.Place(done), *map(ir.Release, function.slots), ir.Return()]
    return replace(function, body=body, rungs=cleaner.rungs)


def can_raise(statement: ir.Statement) -> bool:
    if not isinstance(statement, ir.Test | ir.Assign):
        return False
    term = statement.term
    return (term.args[0] if term.op is ops.NOT else term).op.raises


class _Cleaner:
    def __init__(self, slots: list[ir.Variable], labels: Names) -> None:
        self.rungs: list[ir.Label] = []
        self._slots, self._labels = slots, labels
        self._used: set[ir.Label] = set()
        self._made: dict[tuple[ir.Variable, ir.Label], ir.Label] = {}
        self._endings = 0  # jumps so far that may carry a hit or an exception

    def is_used(self, label: ir.Label) -> bool:
        return label in self._used

    def _use(self, start: ir.Label) -> ir.Label:
        label: ir.Label | None = start
        while label and label not in self._used:
            self._used.add(label)
            label.name = self._labels.fresh(label.name)
            if label.releases:
                self.rungs.append(label)
            label = label.next
        return start

    def _rung(self, variable: ir.Variable, below: ir.Label) -> ir.Label:
        rung = ir.Label(f"release {variable.name}", variable, below)
        return self._made.setdefault((variable, below), rung)

    def body(
        self,
        statements: list[ir.Statement],
        exit: ir.Label,
        held: list[ir.Variable],
        result: ir.Variable | None = None,
    ) -> list[ir.Statement]:
        """`held` is the stack on the way in and out. `result` outlives the statements."""
        last_use = ir.last_reads(statements)
        out: list[ir.Statement] = []
        floor = len(held)
        for place, statement in enumerate(statements):
            out += self._statement(statement, exit, held)
            if isinstance(statement, ir.Hit | ir.Switch):  # nothing follows these
                break
            taken = _taken(statement)
            if taken and taken is not result:
                held.append(taken)
                exit = self._rung(taken, exit)
            while len(held) > floor and last_use.get(held[-1], 0) <= place and exit.next:
                out.append(ir.Release(held.pop()))
                exit = exit.next
        del held[floor:]
        return out

    def _statement(
        self, statement: ir.Statement, exit: ir.Label, held: list[ir.Variable]
    ) -> list[ir.Statement]:
        match statement:
            case ir.Test() | ir.Assign() if can_raise(statement) or isinstance(statement, ir.Test):
                self._endings += can_raise(statement)
                return [replace(statement, on_failure=self._use(exit))]
            case ir.Hit(entry) if (
                entry.op is not PART and len(held) + len(self._slots) <= _MOST_INLINE
            ):
                return [*map(ir.Release, [*reversed(held), *self._slots]), statement]
            case ir.Hit(entry):
                self._endings += 1
                return [ir.Finish(entry, self._use(exit))]
            case ir.If(result=result):
                then, otherwise = (self.body(b, exit, held, result) for b in statement.bodies())
                return [replace(statement, then=then, otherwise=otherwise)]
            case ir.Switch():
                arms = [ir.Arm(a.entries, self.body(a.body, exit, held)) for a in statement.arms]
                return [replace(statement, arms=arms, on_failure=self._use(exit))]
            case ir.Block(name, statements):
                past, endings = ir.Label(f"past {name}"), self._endings
                out = self.body(statements, past, held)
                if self.is_used(past):
                    out.append(ir.Place(past))
                    if self._endings > endings:
                        out.append(ir.Leave(self._use(exit)))
                return out
        return [statement]


def _taken(statement: ir.Statement) -> ir.Variable | None:
    """The variable that owns a new reference after this statement, slots aside."""
    if isinstance(statement, ir.Assign):
        variable = statement.variable
        return variable if variable.is_owner and not variable.is_slot else None
    return statement.result if isinstance(statement, ir.If) else None
