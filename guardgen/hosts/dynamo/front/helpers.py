"""Lighter versions of the helpers that Dynamo's own bytecode calls, for when that has to run.

Each of torch's is inside two wrappers that keep Dynamo from compiling it. These are skipped by a
mark on their code.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo import utils
from torch._dynamo.eval_frame import skip_code
from torch.autograd import profiler

_UNRECORDED = contextlib.nullcontext()


def lighten(hooks: contextlib.ExitStack) -> None:
    stock_enter = utils.record_pregraph_bytecode_enter
    stock_exit = utils.record_pregraph_bytecode_exit
    stock_size = utils.call_size
    has_override = torch._C._has_torch_function_unary

    def record_pregraph_bytecode_enter() -> Any:
        return stock_enter() if profiler._is_profiler_enabled else _UNRECORDED

    def record_pregraph_bytecode_exit(context: Any) -> None:
        if context is not _UNRECORDED:
            stock_exit(context)

    def call_size(tensor: Any, axis: int) -> Any:
        is_plain = type(tensor) is torch.Tensor and not has_override(tensor)
        return tensor.size(axis) if is_plain else stock_size(tensor, axis)

    helper: Callable[..., Any]
    for helper in (record_pregraph_bytecode_enter, record_pregraph_bytecode_exit, call_size):
        skip_code(helper.__code__)
        hooks.callback(setattr, utils, helper.__name__, getattr(utils, helper.__name__))
        setattr(utils, helper.__name__, helper)
