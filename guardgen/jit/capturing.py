"""All the guards for one call, as a spec."""

from collections.abc import Callable
from typing import Any

from guardgen.jit.builder import Builder
from guardgen.spec.model import Spec


def capture(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Spec, dict[str, Any]]:
    """The guards that `specialize` would deduce for this call, and the externs to bind them to.

    The spec has one frame, named after the function, with one entry. `fn` is not called.
    """
    with Builder(fn, args, kwargs) as builder:
        builder.guard_call()
        guards = builder.finish()
        return guards.spec, guards.externs
