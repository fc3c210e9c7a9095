"""Say "leave this block" in a language without goto.

At the end of a function that is a `return`. Elsewhere a short block becomes nested `if`s, and a
long one a loop to `break` out of. What would nest deeper than CPython allows goes into a closure.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from guardgen.lower import ir
from guardgen.names import Names
from guardgen.plan import ops
from guardgen.plan.results import RESULT, value_of
from guardgen.plan.terms import Kind, Op, Term

ROW = Op("row", Kind.OBJECT, raises=True)  # the Switch
ARM = Op("arm", Kind.INT)  # the Switch. Of the entries that share an arm, it gives the first.
HAS_ATTR = Op("has_attr", Kind.BOOL, raises=True)  # the name

_MOST_NESTED_TESTS = _MOST_ARMS_IN_TURN = 4
_MOST_BLOCKS, _MOST_INDENTS = 14, 70  # CPython stops at 20 and 100


class Break(ir.Statement):
    pass


@dataclass
class Miss(ir.Statement):
    result: bool | None


@dataclass
class Answer(ir.Statement):
    """A hit with a result. Only a closure's is not final: that always gives the entry too."""

    entry: Term
    result: ir.Variable
    is_final: bool


@dataclass
class Try(ir.Statement):
    body: list[ir.Statement]
    exit: ir.Statement | None


@dataclass
class Loop(ir.Statement):
    body: list[ir.Statement]


@dataclass
class Closure(ir.Statement):
    name: str
    assigned: list[ir.Variable]
    body: list[ir.Statement]


@dataclass
class CallClosure(ir.Statement):
    name: str
    entry: str
    is_final: bool  # whether what the closure gives is an entry and a result for the frame's caller


@dataclass
class Declare(ir.Statement):
    variables: list[ir.Variable]


@dataclass
class _Arms(ir.Statement):
    subject: Term
    arms: list[ir.Arm]


class _Depth(NamedTuple):
    blocks: int = 0
    indents: int = 0
    is_in_closure: bool = False

    def deeper(self, blocks: int = 0, indents: int = 0) -> _Depth:
        return self._replace(blocks=self.blocks + blocks, indents=self.indents + blocks + indents)


def structure(function: ir.Function, names: Names, *, raises: bool) -> ir.Function:
    """A routine's body is for one item: it has no hit, and leaves exceptions to its caller."""
    structurer = _Structurer(names, _keep_results(function.body, names))
    if function.role is not ir.Role.FRAME:
        body = structurer.body(function.body[:-1], Miss(False), _Depth(), catches=False)
    elif raises:  # every miss has to reach the end, outside any `try`
        body = [Loop(structurer.body(function.body, Break(), _Depth().deeper(blocks=1)))]
    else:
        body = structurer.body(function.body, Miss(None), _Depth())
    if closures := structurer.closures:
        assigned = dict.fromkeys(v for closure in closures for v in closure.assigned)
        body = [Declare([v for v in assigned if not v.is_slot]), *closures, *body]
    return replace(function, body=body)


def _keep_results(body: list[ir.Statement], names: Names) -> ir.Variable | None:
    """Assign every result to one variable, if the function has any."""
    result = None
    for statements in (body, *(inner for s in ir.walk(body) for inner in s.bodies())):
        for place, statement in enumerate(statements):
            if isinstance(statement, ir.Test) and statement.term.op is RESULT:
                result = result or ir.Variable(names.fresh("result"))
                statements[place] = ir.Assign(value_of(statement.term), result)
    return result


@dataclass
class _Structurer:
    names: Names
    result: ir.Variable | None
    closures: list[Closure] = field(default_factory=list)

    def body(
        self,
        body: list[ir.Statement],
        exit: ir.Statement | None,
        depth: _Depth,
        catches: bool = True,
    ) -> list[ir.Statement]:
        """`exit` leaves the block. Without one, the way out is to reach the end."""
        if depth.blocks > _MOST_BLOCKS or depth.indents > _MOST_INDENTS:
            return [self._closure(body, depth), *([exit] if exit else [])]
        if body and isinstance(body[-1], ir.Switch):
            body = [*body[:-1], *self._lookup(body[-1], isinstance(exit, Miss))]
        if exit:
            return self._with_exits(_merged(body, by_source=True), exit, depth, catches)
        merged = _merged(body, by_source=False)
        tests = sum(isinstance(statement, ir.Test) for statement in merged)
        if tests > _MOST_NESTED_TESTS or any(isinstance(s, ir.When) for s in merged):
            ending = [] if isinstance(body[-1], ir.Hit | _Arms) else [Break()]
            return [Loop(self.body(body, Break(), depth.deeper(blocks=1)) + ending)]
        if any(map(_can_raise, merged)):
            return [Try(self._nested(merged, depth.deeper(blocks=1)), None)]
        return self._nested(merged, depth)

    def _nested(self, body: list[ir.Statement], depth: _Depth) -> list[ir.Statement]:
        out: list[ir.Statement] = []
        for place, statement in enumerate(body):
            if isinstance(statement, ir.Test):
                rest = self._nested(body[place + 1 :], depth.deeper(indents=1))
                return [*out, ir.If(statement.term, rest)]
            out += self._other(statement, None, depth)
        return out

    def _with_exits(
        self, body: list[ir.Statement], exit: ir.Statement, depth: _Depth, catches: bool
    ) -> list[ir.Statement]:
        out: list[ir.Statement] = []
        for section in _sections(body):
            risky = [place for place, s in enumerate(section) if catches and _can_raise(s)]
            inner = depth.deeper(blocks=bool(risky))
            parts: list[list[ir.Statement]] = [
                [ir.If(ops.negate(s.term), [exit])]
                if type(s) is ir.Test
                else self._other(s, exit, inner)
                for s in section
            ]
            if risky:
                first, end = risky[0], risky[-1] + 1
                parts[first:end] = [[Try([s for part in parts[first:end] for s in part], exit)]]
            out += [statement for part in parts for statement in part]
        return out

    def _other(
        self, statement: ir.Statement, exit: ir.Statement | None, depth: _Depth
    ) -> list[ir.Statement]:
        if isinstance(statement, ir.Block):
            return self.body(statement.body, None, depth)
        if isinstance(statement, ir.When) and exit:
            then = self._with_exits(_merged(statement.then, True), exit, depth, catches=False)
            return [ir.If(statement.term, then)]
        if isinstance(statement, ir.Hit) and self.result:
            return [Answer(statement.term, self.result, not depth.is_in_closure)]
        if isinstance(statement, _Arms):
            select = self._search if statement.arms[_MOST_ARMS_IN_TURN:] else self._in_turn
            return select(statement.subject, statement.arms, exit, depth)
        return [statement]

    def _lookup(self, switch: ir.Switch, is_last: bool) -> list[ir.Statement]:
        """Statements that find the row, and then its arm."""
        arms, found = switch.arms, switch.found
        look_up = ROW(*switch.subjects, data=switch)
        if is_last and [arm.body for arm in arms] == [[ir.Hit(found.term)]]:
            return [ir.Hit(look_up)]
        out = [ir.Assign(look_up, found), ir.Test(ops.NOT(ops.is_type(found.term, "NoneType")))]
        if len(arms) == 1:
            (*steps, last) = arms[0].body
            return [
                *out,
                *steps,
                *(self._lookup(last, is_last) if type(last) is ir.Switch else [last]),
            ]
        if arms[_MOST_ARMS_IN_TURN:] and any(arm.entries[1:] for arm in arms):
            arm = ir.Variable(self.names.fresh("arm"), Kind.INT)
            return [*out, ir.Assign(ARM(found.term, data=switch), arm), _Arms(arm.term, arms)]
        return [*out, _Arms(found.term, arms)]

    def _in_turn(
        self, found: Term, arms: list[ir.Arm], exit: ir.Statement | None, depth: _Depth
    ) -> list[ir.Statement]:
        """The arm with the most entries comes last, and need not list them."""
        first, *others = sorted(arms, key=lambda arm: arm.size)
        if not others:
            return self.body(first.body, exit, depth)
        deeper = depth.deeper(indents=1)
        arm = ir.If(ops.among(found, first.entries), self.body(first.body, exit, deeper))
        if exit:  # which the arm takes, unless it hits
            return [arm, *self._in_turn(found, others, exit, depth)]
        return [replace(arm, otherwise=self._in_turn(found, others, exit, deeper))]

    def _search(
        self, subject: Term, arms: list[ir.Arm], exit: ir.Statement | None, depth: _Depth
    ) -> list[ir.Statement]:
        if len(arms) == 1:
            return self.body(arms[0].body, exit, depth)
        half, depth = len(arms) // 2, depth.deeper(indents=1)
        is_low = ops.compare("<", subject, ops.literal(arms[half].entries[0]))
        low, high = (
            self._search(subject, part, exit, depth) for part in (arms[:half], arms[half:])
        )
        return [ir.If(is_low, low, high)]

    def _closure(self, body: list[ir.Statement], depth: _Depth) -> CallClosure:
        terms = (term for s in ir.walk(body) for top in s.terms() for term in top.walk())
        assigned = ir.assigned(body) + [t.data for t in terms if t.op in (ir.STORE, ir.RECALL)]
        name = self.names.fresh("deeper")
        inner = self.body(body, Miss(None), _Depth(indents=2, is_in_closure=True))
        self.closures.append(Closure(name, list(dict.fromkeys(assigned)), inner))
        is_final = bool(self.result) and not depth.is_in_closure
        return CallClosure(name, self.names.fresh("entry"), is_final)


def _can_raise(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.If):  # it fills a slot, or has tests of its own
        return True
    terms = (term for top in statement.terms() for term in top.walk())
    return any(term.op.raises or term.op.is_array_field for term in terms)  # a getter may raise


def _asking(statement: ir.Statement) -> ir.Statement:
    """Ask whether something is there, if that is all that matters. An exception is slow."""
    if isinstance(statement, ir.Evaluate):
        read = statement.term
        if read.op is ops.ATTR:
            return ir.Test(HAS_ATTR(*read.args, data=read.data))
        if read.op is ops.ITEM and read.data == "dict" and not read.args[1].args:
            return ir.Test(ops.IN(*reversed(read.args)))
    return statement


def _merged(body: list[ir.Statement], by_source: bool) -> list[ir.Statement]:
    """Join neighbouring tests. Python spells a source as the spec does, so it needs no comment."""
    out: list[ir.Statement] = []
    tests: list[Term] = []
    for statement in map(_asking, body):
        is_source = isinstance(statement, ir.Comment) and not statement.is_title
        if isinstance(statement, ir.Test):
            tests.append(statement.term)
        elif by_source or not is_source:
            out += [ir.Test(ops.all_of(tests))] if tests else []
            out += [] if is_source else [statement]
            tests = []
    return [*out, ir.Test(ops.all_of(tests))] if tests else out


def _sections(body: list[ir.Statement]) -> list[list[ir.Statement]]:
    """Split where a title begins, so that no `try` spans entries."""
    sections: list[list[ir.Statement]] = [[]]
    for statement in body:
        if isinstance(statement, ir.Comment):
            sections.append([])
        sections[-1].append(statement)
    return sections
