"""The front of one cache entry. It lasts as long as the entry's rewritten code."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from guardgen import inprocess
from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo.front import inputs, routes
from guardgen.hosts.dynamo.front.graphs import Graphs

Holds = Callable[[dict[str, Any]], bool]
"""True only if Dynamo would accept a frame with these locals."""


class Plan:
    def __init__(
        self,
        reference: weakref.ref[CodeType],
        output_graph: Any,
        graphs: Graphs,
        obstacle: str | None,
    ) -> None:
        """`obstacle` is why a call has to go through Dynamo's own lookup, if it has."""
        code = reference()
        assert code
        self._code, self._globals = reference, output_graph.global_scope
        self._name = next((n for n in code.co_names if n.startswith("__compiled_fn_")), None)
        self._stock = self._globals[self._name] if self._name else None
        self._way = graphs.way_into(self._stock) if self._name else None
        self._native: ModuleType | None = None
        self.direct: CodeType | None = None  # what a front runs, if it can skip the lookup
        self._reader: tuple[inprocess.Extension, Operands] | None = None
        self._read_inputs = None

        if output_graph.compile_subgraph_reason.reason != "return_value":
            obstacle = "it has a graph break"
        elif code.co_name.startswith("torch_dynamo_resume_in"):
            obstacle = "it follows a graph break"
        through = [f"Dynamo's lookup, since {obstacle}"] if obstacle else []
        if not obstacle:
            self._rewrite(code, output_graph)
        if not obstacle and self._name and not self._reader:
            through.append("Dynamo's bytecode, since only that can gather the inputs")
        through += self._way.through if self._way else ()
        end = self._way.end if self._way else "Dynamo's bytecode, which has no graph"
        self.words = f"front to {end}" + "".join(f", through {part}" for part in through)

    def _rewrite(self, code: CodeType, output_graph: Any) -> None:
        names = {*routes.parameters_of(code), *code.co_freevars}
        spec = inputs.inputs_spec(output_graph, names) if self._name else None
        self.direct, is_replaced = routes.rewrite(code, self._name if spec else None)
        if spec and is_replaced:
            self._reader = inprocess.Extension(spec), Operands(spec, inputs.EXTERNS)

    def build(self) -> None:
        if self._reader:
            extension, operands = self._reader
            extension.load()
            self._read_inputs, self._reader = extension.bind(operands).inputs, None

    def use(self, native: ModuleType, holds: Holds, wrap: Callable[[Any], Any] | None) -> None:
        code, enter_graph = self._code(), None
        if code is None:
            return
        self._native = native
        if self._way and self._name in self._globals:
            graph = native.graph(self._stock, *self._way.path)
            self._globals[self._name] = wrap(graph) if wrap else graph
            enter_graph = native.entrance(graph)
        elif self._way:
            return
        if self.direct:
            native.set_route(code, routes.Route(holds, self._read_inputs, enter_graph, self.direct))

    def withdraw(self) -> None:
        code = self._code()
        if code and self._native:
            self._native.set_route(code, None)
            if self._name in self._globals:
                self._globals[self._name] = self._stock
