"""The functions of torch that a front stands in for, as they were when they were read.

A nightly build, a patch release or a library's patch may change one without changing the version,
so they are known by their text. To add a release, read each function that differs, bring
conditions.yaml and the rest of this package into line, and add the line that this module prints.
"""

import functools
import hashlib
import inspect
import operator
import sys
from collections.abc import Iterable
from types import CodeType
from typing import Any

import torch

_READ = {
    "2.13": "1137851152f540d8",
    "2.14": "f8aa911df4d6af9f",
    "2.15": "ade2a0149cd68be1",
    "2.16": "25ed7b89d92fd285",
}

_AOT = "torch._functorch._aot_autograd"
_CHECKED_ON_EACH_CALL = "torch.nn.modules.module"
_FUNCTIONS = {
    "torch._dynamo.eval_frame": """
        _TorchDynamoContext.__init__ _TorchDynamoContext.__call__ OptimizeContext.__init__
        DisableContext.__call__ OptimizedModule.__call__ _callback_from_stance
        _is_eager_on_nested_compile _set_in_optimized_module.__wrapped__""",
    "torch._dynamo.codegen": "PyCodegen.make_call_generated_code",
    "torch._dynamo.mutation_guard": "install_generation_tagging_init",
    "torch._functorch.aot_autograd": "aot_module_simplified",
    f"{_AOT}.utils": "make_boxed_func",
    f"{_AOT}.runtime_wrappers": """
        _create_runtime_wrapper _codegen_capture_orig_inputs _codegen_increment_mutation_versions
        _codegen_compiled_fn_invocation _codegen_epilogue _FirstInvocationContext.__call__
        SerializableCompiledFunction.__call__ _AOTDispatchAutogradFunctionFactory.build
        _AutogradSavedState.save_from_forward""",
    "torch._guards": "TracingContext.try_get",
    "torch._inductor.output_code": "CompiledFxGraph.__call__",
    "torch.autograd.function": "Function.apply",
    "torch.compiler": "is_exporting",
    "torch.fx._symbolic_trace": "is_fx_symbolic_tracing _get_is_fx_tracing",
    _CHECKED_ON_EACH_CALL: "Module.__call__ Module._call_impl _has_any_global_hook",
}


def wrappers(modules: Iterable[str] = _FUNCTIONS) -> tuple[CodeType, ...]:
    """Their code as it is now. A release may lack one, or have it in C."""
    found = []
    for module in modules:
        __import__(module)
        found += [_code_of(sys.modules[module], name) for name in _FUNCTIONS[module].split()]
    return tuple(filter(None, found))


def trusted_wrappers() -> tuple[CodeType, ...]:
    """Those that a front would go on skipping if they were patched."""
    return wrappers(module for module in _FUNCTIONS if module != _CHECKED_ON_EACH_CALL)


@functools.cache
def release_of(codes: tuple[CodeType, ...]) -> str | None:
    """The release that has these, if it is one that was read."""
    try:
        digest = _digest(codes)
    except OSError:  # one has no source to go by
        return None
    return next((release for release, read in _READ.items() if read == digest), None)


def _code_of(module: Any, name: str) -> CodeType | None:
    try:
        code: CodeType = operator.attrgetter(f"{name}.__code__")(module)
    except AttributeError:
        return None
    return code


def _digest(codes: tuple[CodeType, ...]) -> str:
    lines = (line.strip() for code in codes for line in inspect.getsourcelines(code)[0])
    text = "\n".join(line for line in lines if line and not line.startswith("#"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


if __name__ == "__main__":
    print(f'"{".".join(torch.__version__.split(".")[:2])}": "{_digest(wrappers())}",')
