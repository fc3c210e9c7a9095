"""Let a function be probed: run with only those of its steps that have failed of late.

A failed step is a miss whatever the steps before it would have said, so a probe that misses has
answered the call. It gives up before anything that might run Python. header/probe.h has the rest.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from guardgen.lower import ir
from guardgen.plan import ops
from guardgen.plan.subtrees import READS_OF_A_MODEL, is_noted
from guardgen.plan.terms import Kind, Op, Term

SUSPECTED = Op("suspected", Kind.BOOL, raises=True, runs_python=True)  # the Call
IS_TRIED = Op("is_tried", Kind.BOOL)  # the name of the site
IS_PROBING = Op("is_probing", Kind.BOOL)
GIVES_UP = Op("gives_up", Kind.BOOL)

_FEWEST_WORTH_SKIPPING = 16  # reads, in all the subtrees that a routine calls
_MOST_SOURCES = 8  # that are left out together

_Run = list[ir.Statement]


class Call(NamedTuple):
    """One call of a subtree's routine."""

    site: str
    routine: ir.Function


def is_large(function: ir.Function) -> bool:
    """Whether a probe of the function is much quicker than a run."""
    return function.reads >= READS_OF_A_MODEL


def with_probes(function: ir.Function, new_site: Callable[[str], str]) -> ir.Function:
    is_frame = function.role is ir.Role.FRAME
    if function.reads < (READS_OF_A_MODEL if is_frame else _FEWEST_WORTH_SKIPPING):
        return function
    return replace(function, body=_Prober(function, new_site).body(function.body))


class _Prober:
    def __init__(self, function: ir.Function, new_site: Callable[[str], str]) -> None:
        self._new_site = new_site
        self._uses = Counter(v for s in ir.walk(function.body) for v in s.reads())
        # Only a frame has steps that can run Python without giving up by themselves.
        self._may_go_on = function.role is ir.Role.FRAME

    def body(self, statements: _Run) -> _Run:
        outer, out = self._may_go_on, list[ir.Statement]()
        group: list[_Run] = []
        for run in _by_source(statements):
            is_optional = self._is_optional(run)
            is_apart = _calls(run) or any(map(_ends_probe, run))
            if group and (is_apart or not is_optional or len(group) == _MOST_SOURCES):
                out += self._tried(group)
                group = []
            if not is_optional:
                out += (done for statement in run for done in self._needed(statement))
            elif is_apart:
                out += self._tried([run])
            else:
                group.append(run)
        out += self._tried(group)
        self._may_go_on = outer
        return out

    def _is_optional(self, run: _Run) -> bool:
        """Whether no other statement relies on it, for a value or for a value's type."""
        steps = [s for s in run if not isinstance(s, ir.Comment)]
        if not steps or not all(type(s) in (ir.Test, ir.Assign, ir.Evaluate) for s in steps):
            return False
        own, uses = set(ir.assigned(steps)), Counter(v for s in steps for v in s.reads())
        if any(v.is_slot or uses[v] != self._uses[v] for v in own):
            return False
        terms = [term for statement in steps for term in statement.terms()]
        if any(inner.op in (ir.STORE, ir.RECALL) for term in terms for inner in term.walk()):
            return False
        return all(_proves_nothing(term, own) for term in terms)

    def _tried(self, runs: list[_Run]) -> _Run:
        if not runs:
            return []
        first, *rest = statements = [statement for run in runs for statement in run]
        title = [first] if isinstance(first, ir.Comment) and len(runs) == 1 else []
        body = rest if title else statements
        if self._may_go_on and any(map(_ends_probe, body)):
            return [*title, ir.If(ops.NOT(IS_PROBING()), body)]
        site = self._new_site(first.text if isinstance(first, ir.Comment) else "steps")
        body = [_suspected(statement, site) for statement in body]
        return [*title, ir.If(IS_TRIED(data=site), body)]

    def _needed(self, statement: ir.Statement) -> Iterator[ir.Statement]:
        if self._may_go_on and _ends_probe(statement):
            self._may_go_on = False
            yield ir.Test(ops.NOT(GIVES_UP()))
        if isinstance(statement, ir.Block):
            statement = ir.Block(statement.name, self.body(statement.body))
        elif isinstance(statement, ir.Switch):
            arms = [ir.Arm(arm.entries, self.body(arm.body)) for arm in statement.arms]
            statement = replace(statement, arms=arms)
        if isinstance(statement, ir.Test) and statement.term.op is ops.SUBTREE:
            statement = _suspected(statement, self._new_site(statement.term.data.source))
        yield statement


def _by_source(statements: _Run) -> Iterator[_Run]:
    """The statements of each source. A call of a subtree is apart, since it is often left out."""
    run: _Run = []
    for statement in statements:
        has_steps = any(not isinstance(earlier, ir.Comment) for earlier in run)
        is_new = isinstance(statement, ir.Comment) or _calls(run)
        if run and (is_new or (has_steps and _calls([statement]))):
            yield run
            run = []
        run.append(statement)
    yield run


def _calls(run: _Run) -> bool:
    return any(isinstance(s, ir.Test) and s.term.op is ops.SUBTREE for s in run)


def _suspected(statement: ir.Statement, site: str) -> ir.Statement:
    if isinstance(statement, ir.Test) and (term := statement.term).op is ops.SUBTREE:
        return ir.Test(SUSPECTED(*term.args, data=Call(site, term.data)))
    return statement


def _proves_nothing(term: Term, own: set[ir.Variable]) -> bool:
    """Whether it tests only these variables, or the results of operations that take any object."""
    if term.op.runs_python:
        return True
    if not term.args:
        return term.op is ir.VARIABLE and term.data in own
    tested = term.args if term.op in (ops.ALL, ops.ANY) else term.args[:1]
    return all(_proves_nothing(arg, own) for arg in tested)


def _ends_probe(statement: ir.Statement) -> bool:
    inner = ir.walk([statement]) if isinstance(statement, ir.If) else [statement]
    terms = (term for each in inner for top in each.terms() for term in top.walk())
    return isinstance(statement, ir.Hit) or any(map(_may_run_python_unasked, terms))


def _may_run_python_unasked(term: Term) -> bool:
    if term.op is ops.SUBTREE or not term.op.runs_python:
        return False
    return term.op is ops.EACH or not is_noted(term)
