"""Library functions that read something other than their arguments."""

import os
from functools import partial

from guardgen.jit.builder import Trace
from guardgen.jit.policy import TRUSTING
from guardgen.jit.reading import facts


def _in(module: str, names: str) -> list[str]:
    return [f"{module}.{name}" for name in names.split()]


_SETTINGS = {  # which take no argument, and give the same until something is set
    *_in("posix", "getcwd getpid"),
    *_in("sys", "getrecursionlimit"),
    *_in("numpy", "geterr get_printoptions"),
    *_in("torch", "get_num_threads get_float32_matmul_precision is_inference_mode_enabled"),
    *_in("torch", "are_deterministic_algorithms_enabled is_anomaly_enabled"),
    *_in("torch.distributed.distributed_c10d", "is_initialized"),
}
_READERS_OF_ENVIRON = {"os.getenv", *_in("posixpath", "expandvars expanduser")}
_SIGNATURE = ("__defaults__", "__kwdefaults__", "__annotations__")
_INTROSPECTION = {  # what each reads of the function, class or module that it is given
    **dict.fromkeys(_in("inspect", "signature getfullargspec"), _SIGNATURE),
    **dict.fromkeys(["typing.get_type_hints", "inspect.get_annotations"], ("__annotations__",)),
    "annotationlib.get_annotations": ("__annotations__",),
    "inspect.getdoc": ("__doc__",),
    "dataclasses.fields": ("__dataclass_fields__",),
}


def guard_ambient(trace: Trace) -> None:
    """Guard what calling this function of a library reads."""
    function, builder = trace.value, trace.builder
    name = f"{getattr(function, '__module__', '')}.{getattr(function, '__name__', '')}"
    if name in _SETTINGS:
        builder.call(function).under(TRUSTING).guard()
    elif name in _READERS_OF_ENVIRON:
        builder.constant(os, "os").attr("environ").under(TRUSTING).guard_uses()
        if function is not os.getenv:
            builder.deduction.if_unwatched(partial(builder.reading.escape, os.environ))
    elif name in _INTROSPECTION:
        builder.deduction.mention(_INTROSPECTION[name])
    elif name.startswith(("inspect.getmembers", "inspect.getattr_static")):
        builder.deduction.note((facts.ANY, facts.PATTERN, "*"))
