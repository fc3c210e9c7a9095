"""Take each frame, and each `each` in it, from the spec to statements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from guardgen.lower import ir
from guardgen.lower.lower import lower
from guardgen.lower.rewrite import Rewriter
from guardgen.names import Names
from guardgen.plan import graph, ops, plan
from guardgen.plan.expand import ITEM
from guardgen.plan.terms import Term
from guardgen.spec.model import Frame, Spec


class Functions(ABC):
    """What differs between the back ends is left to their subclasses."""

    rewriter: Rewriter

    def __init__(self, spec: Spec) -> None:
        self._routine_names: dict[object, str] = {}
        self.routines: list[ir.Function] = []  # each comes before those that call it
        self.frames = [self._frame(spec, frame) for frame in spec.frames]

    @abstractmethod
    def local_names(self) -> Names:
        """An empty namespace for one function."""

    @abstractmethod
    def routine_name(self, hint: str) -> str: ...

    @abstractmethod
    def frame_name(self, frame: Frame) -> str: ...

    @abstractmethod
    def finish(self, function: ir.Function, names: Names, *, is_routine: bool) -> ir.Function:
        """The back end's own passes."""

    def parameter_name(self, name: str, names: Names) -> str:
        """The variable for a frame's parameter."""
        return names.fresh(name)

    def _frame(self, spec: Spec, frame: Frame) -> ir.Function:
        parameters = [ops.PARAMETER(data=parameter.name) for parameter in frame.parameters]
        rewritten = self.rewriter(plan(spec, frame))
        return self._lower(self.frame_name(frame), rewritten, parameters, frame.entry_names)

    def _routine(self, step: graph.Step) -> str:
        if step.test.data not in self._routine_names:
            name = self._routine_names[step.test.data] = self.routine_name(step.source)
            body = graph.Plan(graph.Branch(step.bodies[0], graph.Hit(0)), {})
            self.routines.append(self._lower(name, body, [ITEM, *step.test.data[0]], None))
        return self._routine_names[step.test.data]

    def _lower(
        self, name: str, body: graph.Plan, parameters: list[Term], entries: Sequence[str] | None
    ) -> ir.Function:
        names, is_routine = self.local_names(), entries is None
        variables = {
            term: ir.Variable(
                names.fresh(term.data) if is_routine else self.parameter_name(term.data, names),
                term.kind,
                is_parameter=True,
            )
            for term in parameters
        }
        function, names = lower(name, body, variables, entries or (), names, self._routine)
        return self.finish(function, names, is_routine=is_routine)
