"""Put a front before each function that `torch.compile` has returned, and before its modules.

Such a function, a `compile_wrapper`, is in the user's hands, and has to stay the same object. So it
gets new code, which calls the front. The front has a copy of the old function for when it misses.
"""

import functools
import gc
import inspect
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from torch._dynamo import config, convert_frame, eval_frame
from torch.nn import Module

from guardgen.hosts.dynamo.front.closures import cells_of, is_made_by, nested_in, with_code
from guardgen.hosts.dynamo.front.extension import FRONT, Extension
from guardgen.hosts.patching import wrapped

_Context = eval_frame._TorchDynamoContext


class Calls:
    def __init__(self, audit: Callable[..., None] | None) -> None:
        self._audit = audit
        (self._stock,) = nested_in(_Context.__call__, "compile_wrapper")
        self.module_functions = Module._call_impl, Module.__call__
        self._module_call = eval_frame.OptimizedModule.__call__
        self._wrappers: weakref.WeakSet[FunctionType] = weakref.WeakSet()
        self._served: set[tuple[str, int]] = set()
        self._extension: Extension | None = None
        self._lock = threading.RLock()

    def watch(self, hooks: ExitStack) -> None:
        """Learn of the wrappers that there are, and of those to come."""
        hooks.enter_context(wrapped(_Context, "__call__", self._decorate))
        hooks.callback(self._detach)
        for function in gc.get_referrers(self._stock):
            self._adopt(function)

    def start(self, extension: Extension, hooks: ExitStack) -> None:
        shortcut = extension.native.module_call(self._module_call)
        _swap_module_call(self._module_call, shortcut)
        hooks.callback(_swap_module_call, shortcut, self._module_call)
        self._extension = extension

    def serve(self, code: CodeType) -> None:
        """Give fronts to the wrappers that lead to this code. Any other's could only miss."""
        with self._lock:
            self._served.add(_place_of(code))
            for wrapper in list(self._wrappers):
                self._attach(wrapper)

    def why_not_outermost(self) -> str | None:
        """What a front could not skip on the way to the frame that has just been compiled."""
        skipped = [function.__code__ for function in self.module_functions]
        caller: FrameType | None = sys._getframe()
        while caller and (caller.f_code in skipped or _is_ours(caller)):
            caller = caller.f_back
        if caller is None or caller.f_code is not self._stock:
            return f"it is called from `{caller.f_code.co_name}`" if caller else "it has no caller"
        cells = caller.f_locals
        if (kind := type(self._function_of(cells["fn"]))) is not FunctionType:
            return f"it is called through a `{kind.__name__}`"
        return _why_not(cells["self"])

    def _decorate(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        compiled = original(*args, **kwargs)
        self._adopt(compiled)
        return compiled

    def _adopt(self, function: Any) -> None:
        if type(function) is not FunctionType or function.__code__ is not self._stock:
            return
        is_copy = getattr(function, "_torchdynamo_wrapper_id", None) != id(function)
        if is_copy or _why_not(cells_of(function)["self"]):
            return
        with self._lock:
            self._wrappers.add(function)
            self._attach(function)

    def _attach(self, wrapper: FunctionType) -> None:
        extension = self._extension
        if extension is None or wrapper.__code__ is not self._stock:
            return
        cells = cells_of(wrapper)
        target, may_skip_module = cells["fn"], None
        if not self._is_served(target):
            return
        if self._calls_module(target):
            is_whole_call = target.__func__ is self.module_functions[1]
            frames, target = extension.conditions, target.__self__
            may_skip_module = frames.module_call if is_whole_call else frames.module_call_impl
        stock = with_code(wrapper, wrapper.__code__)
        backend = eval_frame.innermost_backend(cells["callback"])
        region = cells["self"]._isolate_recompiles_id
        front = extension.native.front(stock, target, may_skip_module, backend, region, self._audit)
        wrapper.__kwdefaults__ = {FRONT: front}
        wrapper.__code__ = _stub_for(wrapper.__code__)

    def _calls_module(self, target: Any) -> bool:
        return type(target) is MethodType and target.__func__ in self.module_functions

    def _function_of(self, target: Any) -> Any:
        """What a wrapper's target leads to, past a module's `__call__` and a method's binding."""
        if self._calls_module(target):
            target = inspect.getattr_static(target.__self__, "forward", None)
        return target.__func__ if type(target) in (MethodType, staticmethod) else target

    def _is_served(self, target: Any) -> bool:
        function = self._function_of(target)
        return type(function) is FunctionType and _place_of(function.__code__) in self._served

    def _detach(self) -> None:
        with self._lock:
            for wrapper in list(self._wrappers):
                wrapper.__code__ = self._stock
                wrapper.__kwdefaults__ = None
            self._wrappers.clear()
            self._extension = None


def _swap_module_call(old: Any, new: Any) -> None:
    """Another library's patch stays where it is."""
    if eval_frame.OptimizedModule.__call__ is old:
        eval_frame.OptimizedModule.__call__ = new


def _why_not(context: Any) -> str | None:
    """What a `compile_wrapper` of this context does that a front would not."""
    callback = context.callback
    if type(context) is not eval_frame.OptimizeContext or context.export:
        return "it was not made by `torch.compile`"
    if type(callback) is not convert_frame.CatchErrorsWrapper:
        return "it has a callback of its own"
    if context.fullgraph and config.error_on_dynamo_callback_in_fullgraph_compiled_code:
        return "it forbids nested compiles"
    # One hook starts a generation. The one for `dynamic` matters only to a compile.
    first, *others = reversed(context.enter_exit_hooks)
    if not is_made_by(first, _Context.__init__, "call_on_enter"):
        return "its back end or compiled autograd enters a context around it"
    return "it has a spec of its shapes" if len(others) > (context._dynamic is not None) else None


@functools.cache
def _stub_for(stock: CodeType) -> CodeType:
    """Code for the same cells. It has the old code's file, by which Dynamo knows to skip it."""
    cells = ", ".join(stock.co_freevars)
    call = f"{FRONT}(*args, **kwargs) if kwargs else {FRONT}(*args)"
    stub = f"def stub(*args, {FRONT}, **kwargs): nonlocal {cells}; return {call}"
    text = "\n" * (stock.co_firstlineno - 1) + f"def outer({cells}):\n {stub}"
    (code,) = nested_in(compile(text, stock.co_filename, "exec"), "outer", "stub")
    return code.replace(co_name=stock.co_name)


def _place_of(code: CodeType) -> tuple[str, int]:
    """What a function's code and Dynamo's rewriting of it have in common."""
    return code.co_filename, code.co_firstlineno


def _is_ours(frame: FrameType) -> bool:
    return bool(frame.f_globals.get("__name__", "").startswith("guardgen."))
