"""The native part of the fronts, and the wrappers' conditions built as guards."""

import functools
import sys
from importlib import resources
from types import ModuleType
from typing import Any

import torch
from torch._C._dynamo import eval_frame as native_frames
from torch._dynamo import eval_frame
from torch._dynamo.mutation_guard import GenerationTracker

from guardgen import inprocess
from guardgen.build.order import Order
from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo.extensions import TorchExtension
from guardgen.spec.load import loads

FRONT = "_guardgen_front"
"""The keyword-only parameter whose default is a function's front."""

_FILES = resources.files(__package__)
_SOURCES = ("shortcut", "graph", "frame", "cache", "call")
_NAMES = ("forward", FRONT, "generation", "_in_optimized_module")


class _Native(TorchExtension):
    @functools.cached_property
    def _order(self) -> Order:
        sources = ((_FILES / "native" / f"{name}.cpp").read_text("utf-8") for name in _SOURCES)
        return Order.of_torch_cpp("guardgen_front", "front.cpp", "\n".join(sources))


_NATIVE = _Native("front")


class Extension:
    """It is made in the foreground and loaded in the background."""

    native: ModuleType
    conditions: Any

    def __init__(self, release: str, call_impl: Any, wrapped_call_impl: Any) -> None:
        """It takes the two functions of `nn.Module` as they were read."""
        self._release = release.replace(".", "_")
        self._spec = loads((_FILES / "conditions.yaml").read_text("utf-8"))
        externs = {"call_impl": call_impl, "wrapped_call_impl": wrapped_call_impl}
        self._operands = Operands(self._spec, externs)
        self._guards = inprocess.Extension(self._spec)
        self._is_loaded = False
        _NATIVE.announce()

    def load(self) -> None:
        if self._is_loaded:
            return
        self.native = _NATIVE.load()
        self._guards.load()
        self.conditions = self._guards.bind(self._operands)
        sample = compile("", "", "exec")
        eval_frame.skip_code(sample)
        self.native.prepare(
            sample,
            self._newest("graph_"),
            self._newest("call_"),
            self.conditions.optimized_module,
            torch.Tensor,
            vars(eval_frame),
            GenerationTracker,
            native_frames.set_eval_frame,
            native_frames.set_guard_complete_hook,
            torch._C._functorch.pop_dynamic_layer_stack_and_undo_to_depth,
            *map(sys.intern, _NAMES),
        )
        self._is_loaded = True

    def _newest(self, kind: str) -> Any:
        """The frame of conditions that is for this release."""
        names = (frame.name for frame in self._spec.frames if frame.name.startswith(kind))
        return getattr(self.conditions, max(n for n in names if n <= kind + self._release))


extension_for = functools.cache(Extension)
