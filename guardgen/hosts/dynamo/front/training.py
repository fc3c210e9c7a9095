"""The forward half of the `autograd.Function` that AOTAutograd makes for a graph that trains."""

from collections.abc import Callable
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers
from torch._functorch._aot_autograd.utils import make_boxed_func

from guardgen.hosts.dynamo.front.closures import cells_of, is_made_by


def function_in(inner: Any) -> Any:
    """The class whose `apply` the runtime wrapper calls, or None."""
    if not is_made_by(inner, make_boxed_func, "g"):
        return None
    function = getattr(cells_of(inner)["f"], "__self__", None)
    build = runtime_wrappers._AOTDispatchAutogradFunctionFactory.build
    forward = getattr(function, "forward", None)
    return function if is_made_by(forward, build, "CompiledFunction", "forward") else None


def shorten(function: Any, call: Callable[..., Any]) -> Callable[[list[Any]], Any]:
    """Apply the function with `call` for its graph. The backward node is the very same class."""
    cells = cells_of(function.forward)
    run, add_rng = function._fwd_fn, cells["rng_state"].add_forward_args
    save = vars(cells["saved_state"]).get("save_from_forward") or _saver(function.metadata)
    finalize = cells["forward_epilogue"].finalize

    def forward(ctx: Any, *inputs: Any) -> Any:
        return run(ctx, inputs, add_rng, save, finalize, call)

    short = type(function)(function.__name__, (function,), {"forward": staticmethod(forward)})
    short._backward_cls = function._backward_cls
    apply = vars(torch._C._FunctionBase)["apply"].__get__(None, short)
    return lambda inputs: apply(*inputs)


def _saver(graph: Any) -> Callable[[Any, list[Any]], None]:
    """Before 2.16, torch works these slices out and checks each item's type on every call."""
    checked = graph.tensors_saved_for_backwards_with_vc_check_slice
    unchecked = graph.tensors_saved_for_backwards_no_vc_check_slice
    sizes = graph.symints_saved_for_backwards_slice
    objects = graph.opaque_objects_saved_for_backwards_slice
    is_input = getattr(graph, "saved_tensor_is_graph_input", ())  # since 2.14
    inputs = {position for position, flag in enumerate(is_input) if flag}
    dynamic = graph.dynamic_saved_tensors_idxs.items()

    def save(ctx: Any, outputs: list[Any]) -> None:
        first = outputs[checked]
        tensors = [
            tensor.detach() if position not in inputs and tensor._is_view() else tensor
            for position, tensor in enumerate(first + outputs[unchecked])
        ]
        for position, axes in dynamic:
            runtime_wrappers.mark_dynamo_propagated_dynamic_indices(tensors[position], axes)
        ctx.save_for_backward(*tensors[: len(first)])
        ctx._tensors_no_vc_check = tensors[len(first) :]
        ctx.symints, ctx.opaque_objects = outputs[sizes], outputs[objects]

    return save
