"""Take each frame, and each routine in it, from the spec to statements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from guardgen.lower import ir
from guardgen.lower.lower import lower
from guardgen.names import Names
from guardgen.plan import graph, ops, plan
from guardgen.plan.subtrees import Policy, outline
from guardgen.plan.terms import Term
from guardgen.spec.model import Frame, Spec


class Functions(ABC):
    """What differs between the back ends is left to their subclasses."""

    policy: ClassVar[Policy]

    def __init__(self, spec: Spec, warns: bool = True) -> None:
        self._warns = warns
        self._routines: dict[object, ir.Function] = {}
        self.repeated_names: set[str] = set()  # of the attributes that two functions read
        self.routines: list[ir.Function] = []  # each comes before those that call it
        self.frames = [self._frame(spec, frame) for frame in spec.frames]

    @abstractmethod
    def local_names(self) -> Names:
        """An empty namespace for one function."""

    @abstractmethod
    def function_name(self, role: ir.Role, hint: str) -> str: ...

    @abstractmethod
    def adapt(self, plan: graph.Plan, role: ir.Role) -> graph.Plan:
        """The back end's own passes before lowering."""

    @abstractmethod
    def finish(self, function: ir.Function, names: Names) -> ir.Function:
        """The back end's own passes after lowering."""

    def parameter_name(self, role: ir.Role, name: str, names: Names) -> str:
        return names.fresh(name)

    def _frame(self, spec: Spec, frame: Frame) -> ir.Function:
        parameters = [ops.PARAMETER(data=parameter.name) for parameter in frame.parameters]
        body = outline(plan(spec, frame, self._warns), self.policy)
        return self._lower(ir.Role.FRAME, frame.name, body, parameters, frame.entry_names)

    def _routine(self, step: graph.Step) -> ir.Function:
        key = (step.test.op, step.test.data)
        if key not in self._routines:
            role = ir.Role.EACH if step.test.op is ops.EACH else ir.Role.SUBTREE
            body = graph.Plan(graph.Branch(step.bodies[0], graph.Hit(0)), {})
            parameters = [graph.ITEM, *step.test.data.parameters]
            function = self._lower(role, step.source, body, parameters)
            function.reads = step.test.data.reads
            function.is_envelope = step.test.data.is_envelope
            self._routines[key] = function
            self.routines.append(function)
        return self._routines[key]

    def _lower(
        self,
        role: ir.Role,
        hint: str,
        body: graph.Plan,
        parameters: list[Term],
        entry_names: Sequence[str] = (),
    ) -> ir.Function:
        names = self.local_names()
        variables = [
            ir.Variable(self.parameter_name(role, term.data, names), term.kind, is_parameter=True)
            for term in parameters
        ]
        tests = (step.test for branch in body.root.walk() for step in branch.steps)
        function = ir.Function(self.function_name(role, hint), role, hint, variables)
        function.reads = sum(test.data.reads for test in tests if test.op is ops.SUBTREE)
        function.repeats_reads = bool(body.repeated)
        self.repeated_names.update(read.data for read in body.repeated if read.op is ops.ATTR)
        body = self.adapt(body, role)
        names = lower(function, body, parameters, entry_names, names, self._routine)
        return self.finish(function, names)
