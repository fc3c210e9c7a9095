"""Refuse to generate a function that could leak, release twice or use what it has released.

This follows every path through the finished statements and shares nothing with the cleanup pass.
No operation lends out a reference: only parameters and constants are borrowed, and both outlive the
call. So no borrow can be invalidated by the Python code that a statement runs.
"""

from guardgen.lower import ir
from guardgen.plan.terms import Kind

_Held = frozenset[ir.Variable]


class OwnershipError(AssertionError):
    """A fault in guardgen, caught before it reached the generated code."""


def verify(function: ir.Function) -> None:
    verifier = _Verifier(function)
    if verifier.body(function.body, frozenset(function.slots)) is not None:
        verifier.refuse("the end is reached without a return")
    for label in verifier.waiting:
        verifier.refuse(f"{label.name} is jumped to but does not follow")


class _Verifier:
    def __init__(self, function: ir.Function) -> None:
        self.waiting: dict[ir.Label, _Held] = {}
        self._name, self._borrowed = function.name, set(function.parameters)
        self._rungs: dict[ir.Label, _Held] = {}
        self._unread: list[ir.Variable] = []

    def refuse(self, why: str) -> None:
        raise OwnershipError(f"in {self._name}, {why}")

    def body(self, statements: list[ir.Statement], held: _Held | None) -> _Held | None:
        """What is held after the statements, or None if no path gets there."""
        for statement in statements:
            if isinstance(statement, ir.Place):
                held = self._join(held, self.waiting.pop(statement.label, None))
            elif held is not None:
                held = self._statement(statement, held)
        return held

    def _statement(self, statement: ir.Statement, held: _Held) -> _Held | None:
        for variable in statement.reads():
            if variable.is_owner and variable not in held and variable not in self._borrowed:
                self.refuse(f"{variable} is used when it is not held")
        if isinstance(statement, ir.Computation | ir.Switch):
            self._failure(statement, held)
        match statement:
            case ir.Assign(variable=variable) if variable.is_slot:
                if variable not in self._unread:
                    self.refuse(f"the slot {variable} may leak when it is filled again")
            case ir.Assign(term, variable=variable) if variable.is_owner:
                if variable in held:
                    self.refuse(f"{variable} leaks when it is assigned again")
                if not term.args and not term.op.raises:
                    self.refuse(f"{variable} would release a reference that is only borrowed")
                return held | {variable}
            case ir.Release(variable):
                return self._release(variable, held)
            case ir.If(term, then=then, otherwise=otherwise):
                outer = self._unread
                self._unread = [*outer, *statement.reads()] if term.op is ir.IS_UNREAD else outer
                after = self.body(then, held)
                self._unread = outer
                return self._join(after, self.body(otherwise, held))
            case ir.Switch(arms=arms):
                if any(self.body(arm.body, held) is not None for arm in arms):
                    self.refuse("an arm of a switch falls through")
                return None
            case ir.Leave(label):
                self._jump(label, held)
            case ir.Finish(label=label):
                self._jump(label, held)
                return None
            case ir.Hit() | ir.Return():
                for variable in held:
                    self.refuse(f"{variable} leaks at a return")
                return None
        return held

    def _failure(self, statement: ir.Computation | ir.Switch, held: _Held) -> None:
        raises = any(term.op.raises for top in statement.terms() for term in top.walk())
        if statement.on_failure:
            self._jump(statement.on_failure, held)
        elif raises or isinstance(statement, ir.Test | ir.Switch):
            self.refuse("a statement that can fail has nowhere to go")
        for top in statement.terms():
            for term in top.walk():
                is_result = term is top and isinstance(statement, ir.Assign)
                if term.op.raises and term.kind is Kind.OBJECT and not is_result:
                    self.refuse(f"the result of {term.op.name} leaks, as no variable takes it")

    def _release(self, variable: ir.Variable, held: _Held) -> _Held:
        if variable not in held:
            self.refuse(f"{variable} is released when it is not held")
        return held - {variable}

    def _jump(self, label: ir.Label, held: _Held) -> None:
        while label.releases and label.next:
            if label in self._rungs:
                self._join(self._rungs[label], held)
                return
            self._rungs[label] = held
            held, label = self._release(label.releases, held), label.next
        self._join(self.waiting.setdefault(label, held), held)

    def _join(self, one: _Held | None, other: _Held | None) -> _Held | None:
        if one is not None and other is not None and one is not other:
            for variable in one ^ other:
                self.refuse(f"{variable} is held on only one of two paths that meet")
        return other if one is None else one
