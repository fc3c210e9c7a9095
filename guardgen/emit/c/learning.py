"""Let a function be probed: run with only those subtrees that have failed of late.

A failed step is a miss whatever the steps before it would have said, so a probe that misses has
answered the call. It gives up before anything that might run Python. header/probe.h has the rest.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from guardgen.lower import ir
from guardgen.plan import ops
from guardgen.plan.subtrees import READS_OF_A_MODEL, is_noted
from guardgen.plan.terms import Kind, Op, Term

SUSPECTED = Op("suspected", Kind.BOOL, raises=True, runs_python=True)  # the Site
IS_TRIED = Op("is_tried", Kind.BOOL)  # the Site
GIVES_UP = Op("gives_up", Kind.BOOL)

_FEWEST_WORTH_SKIPPING = 16  # reads, in all the subtrees that a routine calls


class Site(NamedTuple):
    """One call of a subtree's routine."""

    name: str
    routine: ir.Function


def is_large(function: ir.Function) -> bool:
    """Whether a probe of the function is much quicker than a run."""
    return function.reads >= READS_OF_A_MODEL


def with_probes(function: ir.Function, site_name: Callable[[str], str]) -> ir.Function:
    """Only a frame has steps that can run Python without giving up by themselves."""
    is_frame = function.role is ir.Role.FRAME
    if function.reads < (READS_OF_A_MODEL if is_frame else _FEWEST_WORTH_SKIPPING):
        return function
    return replace(function, body=_Prober(site_name, is_frame).body(function.body))


class _Prober:
    def __init__(self, site_name: Callable[[str], str], is_frame: bool) -> None:
        self._site_name, self._is_frame = site_name, is_frame
        self._source = ""
        self._has_given_up = False  # on every path to here

    def body(self, statements: list[ir.Statement]) -> list[ir.Statement]:
        out: list[ir.Statement] = []
        outer = self._has_given_up
        for statement in statements:
            if self._is_frame and not self._has_given_up and _ends_probe(statement):
                out.append(ir.Test(ops.NOT(GIVES_UP())))
                self._has_given_up = True
            out.append(self._statement(statement))
        self._has_given_up = outer
        return out

    def _statement(self, statement: ir.Statement) -> ir.Statement:
        match statement:
            case ir.Comment(text):
                self._source = text
            case ir.Test(term) if term.op is ops.SUBTREE:
                site = Site(self._site_name(self._source), term.data)
                call = ir.Test(SUSPECTED(*term.args, data=site))
                is_needed = any(inner.op in (ir.STORE, ir.RECALL) for inner in term.walk())
                return call if is_needed else ir.If(IS_TRIED(data=site), [call])
            case ir.Block(name, body):
                return ir.Block(name, self.body(body))
            case ir.Switch():
                arms = [ir.Arm(arm.entries, self.body(arm.body)) for arm in statement.arms]
                return replace(statement, arms=arms)
        return statement


def _ends_probe(statement: ir.Statement) -> bool:
    inner = ir.walk([statement]) if isinstance(statement, ir.If) else [statement]
    terms = (term for each in inner for top in each.terms() for term in top.walk())
    return isinstance(statement, ir.Hit) or any(map(_may_run_python_unasked, terms))


def _may_run_python_unasked(term: Term) -> bool:
    if term.op is ops.SUBTREE or not term.op.runs_python:
        return False
    return term.op is ops.EACH or not is_noted(term)
