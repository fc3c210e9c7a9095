"""Break terms up for C, so that every object that has to be released sits in a variable.

Afterwards a statement's term can raise only at its top. The exception is a nest of operators, each
of which consumes its operands and passes a failure on.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from guardgen.lower import ir
from guardgen.lower.sharing import describe
from guardgen.names import Names
from guardgen.plan import ops
from guardgen.plan.results import RESULT
from guardgen.plan.terms import Kind, Op, Term

NEW_REFERENCE = Op("new_reference", Kind.OBJECT)
TO_NUMBER = Op("to_number", Kind.NUMBER)  # the name of the argument's Kind
TO_OBJECT = Op("to_object", Kind.OBJECT, raises=True)
NUMBER_TRUTH = Op("number_truth", Kind.BOOL, raises=True, runs_python=True)
BORROWED = Op("borrowed", Kind.NUMBER)
STORED_LEN = Op("stored_length", Kind.INT)  # the container's type
AT_INDEX = Op("at_index", Kind.OBJECT, raises=True, runs_python=True)  # container, index, boxed

_OPERATORS = (ops.UNARY, ops.BINARY, ops.COMPARE)


def flatten(function: ir.Function, names: Names) -> ir.Function:
    return replace(function, body=_Flattener(names).body(function.body))


class _Flattener:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._out: list[ir.Statement] = []

    @contextmanager
    def _nested(self) -> Iterator[list[ir.Statement]]:
        outer, self._out = self._out, []
        yield self._out
        self._out = outer

    def body(self, statements: list[ir.Statement]) -> list[ir.Statement]:
        with self._nested() as out:
            for statement in statements:
                self._statement(statement)
        return out

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Test(term) if term.op is ops.ALL:
                for part in term.args:
                    self._statement(ir.Test(part))
            case ir.Test(term) if term.op is ops.TRUTH and _is_chain(term.args[0]):
                self._statement(ir.Test(self._links(term.args[0], ops.ALL)))
            case ir.Test(term) if term.op is ops.NOT:
                self._emit(ir.Test(ops.negate(self._step(term.args[0]))))
            case ir.Test(term):
                self._emit(ir.Test(self._step(term)))
            case ir.Evaluate(term):
                self._settled(term)
            case ir.Assign(term, variable=variable):
                self._assign(term, variable)
            case ir.When(term, then=then):
                self._emit(ir.If(self._settled(term), self.body(then)))
            case ir.If():
                self._emit(replace(statement, then=self.body(statement.then)))
            case ir.Block(name, body):
                self._emit(ir.Block(name, self.body(body)))
            case ir.Switch():
                subjects = tuple(map(self._settled, statement.subjects))
                arms = [ir.Arm(arm.entries, self.body(arm.body)) for arm in statement.arms]
                self._emit(replace(statement, subjects=subjects, arms=arms))
            case _:
                self._emit(statement)

    def _emit(self, statement: ir.Statement) -> None:
        self._out.append(statement)

    def _assign(self, term: Term, variable: ir.Variable) -> None:
        self._emit(
            ir.Assign(self._owned(term) if variable.is_owner else self._step(term), variable)
        )

    def _temporary(self, term: Term, kind: Kind) -> ir.Variable:
        return ir.Variable(self._names.fresh(describe(term)), kind)

    def _spill(self, value: Term, original: Term) -> Term:
        variable = self._temporary(original, value.kind)
        self._emit(ir.Assign(value, variable))
        return variable.term

    def _settled(self, term: Term) -> Term:
        """The term as one that neither raises nor owns anything."""
        value = self._step(term)
        return self._spill(value, term) if value.op.raises else value

    def _object(self, term: Term) -> Term:
        """The term as a borrowed object."""
        if term.op is ops.INTEGER:
            return ops.boxed(term.data)
        if term.kind is not Kind.OBJECT:
            return self._spill(TO_OBJECT(self._number(term)), term)
        return self._settled(term)

    def _owned(self, term: Term) -> Term:
        """The term as a new reference."""
        value = self._step(term) if term.kind is Kind.OBJECT else self._object(term)
        return value if value.op.raises or value.op is ir.FAILED else NEW_REFERENCE(value)

    def _step(self, term: Term) -> Term:
        """The term as one operation on settled arguments. If it may raise, its result is owned."""
        op, args = term.op, term.args
        if _is_chain(term):
            return self._object(self._links(term, ops.BOTH))
        if op in _OPERATORS:
            return TO_OBJECT(self._number(term))
        if op is ops.TRUTH:
            return self._truth(args[0])
        if op in (ops.ALL, ops.ANY):
            return self._junction(term)
        if op in (ops.BOTH, ops.EITHER, ops.CHOOSE):
            return self._choice(term)
        if op in (ir.STORE, ir.RECALL):
            return self._keep(args[0], term.data)
        if op is ops.PRESENT:
            found = self._object(args[0])
            self._emit(ir.Test(ops.NOT(ops.IS_ABSENT(found))))
            return found
        if op is ops.LEN and term.data in ("tuple", "list", "dict"):
            return STORED_LEN(self._object(args[0]), data=term.data)
        if op is ops.ITEM and args[1].op is ops.INTEGER:
            return AT_INDEX(self._object(args[0]), args[1], self._object(args[1]))
        if op is RESULT:
            return term.with_args([*map(self._part, args)])
        if op is ops.EACH:
            return term.with_args([self._object(args[0]), *map(self._settled, args[1:])])
        return term.with_args(
            [
                self._settled(a) if op.keeps_ints or a.kind is Kind.TENSOR else self._object(a)
                for a in args
            ]
        )

    def _part(self, term: Term) -> Term:
        """A part of a result, as a borrowed number. What is native is not boxed."""
        if term.op in _OPERATORS and not _is_chain(term):
            return self._spill(self._number(term), term)
        value = self._settled(term)
        return (
            BORROWED(value) if value.kind is Kind.OBJECT else TO_NUMBER(value, data=value.kind.name)
        )

    def _keep(self, term: Term, variable: ir.Variable) -> Term:
        if variable.is_slot:
            with self._nested() as work:
                value = self._owned(term)
            self._out += ir.fill(variable, work, value)
        else:
            self._assign(term, variable)
        return variable.term

    def _truth(self, term: Term) -> Term:
        if _is_chain(term):
            return self._step(self._links(term, ops.ALL))
        if term.op in _OPERATORS:
            return NUMBER_TRUTH(self._number(term))
        return ops.TRUTH(self._object(term))

    def _links(self, chain: Term, junction: Op) -> Term:
        """`a < b < c` as `a < b and b < c`, with b evaluated once."""
        (left, middle, *rest), (operator, *operators) = chain.args, chain.data
        kept = middle
        if middle.args or middle.op.raises:
            variable = self._temporary(middle, middle.kind)
            middle, kept = ir.STORE(middle, data=variable, kind=middle.kind), variable.term
        if rest[1:]:
            tail = ops.COMPARE(kept, *rest, data=tuple(operators))
        else:
            tail = ops.compare(operators[0], kept, rest[0])
        links = [ops.compare(operator, left, middle), tail]
        return junction(*map(ops.truth, links)) if junction is ops.ALL else junction(*links)

    def _number(self, term: Term) -> Term:
        if term.op not in _OPERATORS or _is_chain(term):
            value = self._settled(term)
            return TO_NUMBER(value, data=value.kind.name)
        operands = [self._number(term.args[0])]
        if len(term.args) == 2:
            with self._nested() as work:
                right = self._number(term.args[1])
            # C evaluates arguments in any order, so only one of them may have effects.
            if operands[0].op.raises and (work or right.op.raises):
                operands[0] = TO_NUMBER(self._spill(operands[0], term.args[0]), data="NUMBER")
            self._out += work
            operands.append(right)
        return term.op(*operands, data=term.data, kind=Kind.NUMBER)

    def _junction(self, term: Term) -> Term:
        """`and` or `or` of tests."""
        parts: list[Term] = []
        holds = None
        for arg in term.args:
            with self._nested() as work:
                part = self._settled(arg)
            if not work or not parts:
                self._out += work
                parts.append(part)
                continue
            holds = holds or self._temporary(term, Kind.BOOL)
            if parts != [holds.term]:
                self._emit(ir.Assign(term.op(*parts) if parts[1:] else parts[0], holds))
            undecided = holds.term if term.op is ops.ALL else ops.NOT(holds.term)
            self._emit(ir.If(undecided, [*work, ir.Assign(part, holds)]))
            parts = [holds.term]
        return parts[0] if len(parts) == 1 else term.op(*parts)

    def _choice(self, term: Term) -> Term:
        """`and`, `or` or `if` for its value."""
        if term.op is ops.CHOOSE:
            test, *sides = term.args
        else:
            first, rest = self._object(term.args[0]), term.args[1:]
            test, sides = ops.TRUTH(first), [term.op(*rest) if rest[1:] else rest[0], first]
            if term.op is ops.EITHER:
                sides.reverse()
        condition, result = self._settled(test), self._temporary(term, Kind.OBJECT)
        then, otherwise = (self.body([ir.Assign(side, result)]) for side in sides)
        self._emit(ir.If(condition, then, otherwise, result))
        return result.term


def _is_chain(term: Term) -> bool:
    return term.op is ops.COMPARE and len(term.data) > 1
