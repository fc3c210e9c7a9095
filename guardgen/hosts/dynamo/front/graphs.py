"""From the function that Dynamo's bytecode calls, through each known wrapper, to the graph's code.

The first wrapper that is not known ends the way: it is called, with all that is inside it.
"""

import functools
import inspect
import itertools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from torch._dynamo.eval_frame import DisableContext
from torch._dynamo.utils import get_runtime_metrics_context
from torch._functorch import aot_autograd
from torch._functorch._aot_autograd import runtime_wrappers
from torch._inductor.output_code import CompiledFxGraph

from guardgen.hosts.dynamo.front import training
from guardgen.hosts.dynamo.front.assertions import without_assertions
from guardgen.hosts.dynamo.front.closures import cells_of, is_made_by


class Path(NamedTuple):
    """How the shortcut for a graph runs it. native/graph.cpp reads the fields in this order."""

    innermost: Callable[..., Any]
    takes_list: bool = True
    needs_no_grad: bool = False
    is_recorded: bool = False  # by autograd, as one function
    layouts: bytes = b""  # see assertions.py


class Way(NamedTuple):
    """A path, with the report's words for where it ends and for what it cannot skip."""

    path: Path
    end: str
    through: tuple[str, ...] = ()


class Graphs:
    def __init__(self, keeps_assertions: bool) -> None:
        self._keeps_assertions = keeps_assertions
        self._duties: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()

    def watch(self, create_runtime_wrapper: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """A runtime wrapper does not keep the metadata that it was made from."""
        wrapper = create_runtime_wrapper(*args, **options)
        self._duties[wrapper] = _duty(**options)
        return wrapper

    def way_into(self, graph: Any) -> Way:
        while is_made_by(graph, DisableContext.__call__, "_fn"):
            graph = cells_of(graph)["fn"]
        if not _is_plain_forward(graph):
            return Way(Path(graph, takes_list=False), f"the back end's {_name(graph)}")
        cells = cells_of(graph)
        wrapper = _unpacked(cells.get("runtime_fn") or cells["compiled_fn"])
        is_known = is_made_by(wrapper, runtime_wrappers._create_runtime_wrapper, "runtime_wrapper")
        if not is_known or wrapper not in self._duties:
            return Way(Path(wrapper), f"AOTAutograd's {_name(wrapper)}")
        return self._past_runtime_wrapper(cells_of(wrapper), self._duties[wrapper])

    def _past_runtime_wrapper(self, cells: dict[str, Any], duty: str) -> Way:
        inner = cells["_inner_compiled_fn"]
        function = training.function_in(inner)
        path, end, _ = self._into_inductor(function.compiled_fw if function else inner)
        if not duty:
            return Way(path._replace(needs_no_grad=True), end)
        call = training.shorten(function, path.innermost) if function else path.innermost
        generated = functools.partial(cells["_codegen_runtime_wrapper"], call, _no_context, tuple)
        path = path._replace(innermost=generated, is_recorded=bool(function))
        return Way(path, end, (f"AOTAutograd's generated code, since the graph {duty}",))

    def _into_inductor(self, inner: Any) -> Way:
        graph = _unpacked(inner)
        if type(graph) is not CompiledFxGraph or getattr(graph, "_always_enter_call_range", False):
            return Way(Path(graph), f"the back end's {_name(graph)}")
        call = graph.current_callable
        lean, layouts = (call, b"") if self._keeps_assertions else without_assertions(call)
        if graph.device_types - {"cpu"}:
            lean = functools.partial(_call_and_log, lean)
        end = "Inductor's code" if _name(call) == "`call`" else f"Inductor's {_name(call)}"
        return Way(Path(lean, layouts=layouts), end)


class _NoContext:
    __enter__ = __exit__ = "".format  # which takes anything, gives a false value, and has no frame


_no_context = itertools.repeat(_NoContext()).__next__


def _duty(
    runtime_metadata: Any,
    trace_joint: bool,
    keep_input_mutations: bool,
    disable_amp: bool,
    **_: Any,
) -> str:
    """Why the runtime wrapper has more to do than turn grad off, if it has."""
    graph = runtime_metadata
    mutates = keep_input_mutations and graph.mutated_graph_handled_indices_seen_by_autograd
    duties = {
        "has a backward pass": trace_joint,
        "mutates an input": mutates or graph.num_mutated_inp_runtime_indices,
        "returns a view": graph.num_outputs_aliased,
        "has outputs of dynamic size": graph.dynamic_outputs,
        "was compiled under autocast": disable_amp,
        "switches grad mode": graph.grad_enabled_mutation is not None,
    }
    return " and ".join(duty for duty, is_there in duties.items() if is_there)


def _is_plain_forward(function: Any) -> bool:
    """AOTAutograd's outermost function, where it only puts the arguments in a list."""
    return (
        is_made_by(function, aot_autograd.aot_module_simplified, "forward")
        and bool(function.__code__.co_flags & inspect.CO_VARARGS)
        and not cells_of(function)["params_buffers_flat"]
    )


def _unpacked(function: Any) -> Any:
    while type(function) is runtime_wrappers.SerializableCompiledFunction:
        function = function.compiled_fn
    return function


def _call_and_log(call: Callable[..., Any], inputs: list[Any]) -> Any:
    """Autotuning and the recording of CUDA graphs leave timings for torch's logs."""
    try:
        return call(inputs)
    finally:
        get_runtime_metrics_context().finish()


def _name(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"`{code.co_name if code else type(function).__name__}`"
