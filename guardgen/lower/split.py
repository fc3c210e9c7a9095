"""Cut a long function into parts, since a C compiler's time grows faster than a function does.

A part borrows the variables that it reads, and keeps to itself those that it assigns. It returns an
entry, a miss or an error as any function does, or else says that its caller is to go on.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from guardgen.lower import ir
from guardgen.plan import ops
from guardgen.plan.terms import Kind, Op, Term

PART = Op("part", Kind.INT)  # the Function
GOES_ON = Op("goes_on", Kind.BOOL, raises=True)
ONWARD = Op("onward", Kind.INT)

_LONGEST, _PART = 500, 120  # in statements
_SHORTEST_PART = 3


def split(function: ir.Function, new_name: Callable[[], str]) -> list[ir.Function]:
    """The parts, each before its caller, and last the function itself."""
    splitter = _Splitter(function, new_name)
    body = splitter.body(function.body)
    return [*splitter.parts, replace(function, body=body)]


def _size(statements: list[ir.Statement]) -> int:
    return sum(not isinstance(statement, ir.Comment) for statement in ir.walk(statements))


class _Splitter:
    def __init__(self, function: ir.Function, new_name: Callable[[], str]) -> None:
        self.parts: list[ir.Function] = []
        self._function, self._new_name = function, new_name

    def body(self, statements: list[ir.Statement]) -> list[ir.Statement]:
        if _size(statements) <= _LONGEST:
            return statements
        statements = list(map(self._inside, statements))
        if _size(statements) <= _LONGEST:
            return statements
        reach, stays = _lifetimes(statements)
        out: list[ir.Statement] = []
        run: list[ir.Statement] = []
        size = end = 0
        for place, statement in enumerate(statements):
            if place in stays:
                out += [*self._call(run, size), statement]
                run, size = [], 0
                continue
            run.append(statement)
            size, end = size + _size([statement]), max(end, reach[place])
            if size >= _PART and end <= place and not isinstance(statement, ir.Comment):
                out += self._call(run, size)
                run, size = [], 0
        return out + run

    def _inside(self, statement: ir.Statement) -> ir.Statement:
        if isinstance(statement, ir.Block):
            return replace(statement, body=self.body(statement.body))
        if not isinstance(statement, ir.Switch) or _size([statement]) <= _LONGEST:
            return statement
        bodies = [self.body(arm.body) for arm in statement.arms]
        arms = [
            ir.Arm(arm.entries, self._call(body, _size(body)))
            for arm, body in zip(statement.arms, bodies, strict=True)
        ]
        return replace(statement, arms=arms)

    def _call(self, run: list[ir.Statement], size: int) -> list[ir.Statement]:
        if size < _SHORTEST_PART:
            return run
        own = {variable for variable in ir.assigned(run) if not variable.is_slot}
        read = dict.fromkeys(v for statement in ir.walk(run) for v in statement.reads())
        parameters = [variable for variable in read if variable not in own]
        is_last = isinstance(run[-1], ir.Hit | ir.Switch)
        body = run if is_last else [*run, ir.Hit(ONWARD())]
        part = ir.Function(self._new_name(), ir.Role.PART, self._function.source, parameters, body)
        self.parts.append(part)
        call: Term = PART(*(variable.term for variable in parameters), data=part)
        return [ir.Hit(call) if is_last else ir.Test(GOES_ON(call))]


def _lifetimes(statements: list[ir.Statement]) -> tuple[list[int], set[int]]:
    """The last place that reads what each statement assigns, and the places that cannot move."""
    last_read = ir.last_reads(statements)
    assigned = [ir.assigned([statement]) for statement in statements]
    reach = [
        0
        if isinstance(s, ir.Block | ir.Switch)
        else max((last_read.get(v, 0) for v in own if not v.is_slot), default=0)
        for s, own in zip(statements, assigned, strict=True)
    ]
    # An option of an `any_of` sets a flag that is older than it, and must stay if the flag does.
    flags = [
        _flags(statement, ops.ALWAYS) - _flags(statement, ops.NEVER) for statement in statements
    ]
    homes = {v: place for place, s in enumerate(statements) for v in _flags(s, ops.NEVER)}
    stays: set[int] = set()
    while True:
        before, next_staying = len(stays), len(statements)
        for place in reversed(range(len(statements))):
            is_tied = any(flag not in homes or homes[flag] in stays for flag in flags[place])
            if is_tied or place in stays or reach[place] >= min(next_staying, place + _PART):
                stays.add(place)
                next_staying = place
        if len(stays) == before:
            return reach, stays


def _flags(statement: ir.Statement, value: Term) -> set[ir.Variable]:
    return {
        s.variable for s in ir.walk([statement]) if isinstance(s, ir.Assign) and s.term is value
    }
