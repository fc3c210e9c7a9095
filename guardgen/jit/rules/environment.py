"""`os.environ`. The guards test its variables without holding a value where it could be printed."""

from guardgen.environment import Unchanged
from guardgen.jit.builder import Trace
from guardgen.jit.registry import register


@register("os._Environ")
def guard_environment(trace: Trace) -> None:
    if trace.visit(pin=True):
        trace.builder.constant(Unchanged(None), "environment_is_unchanged").call().guard_identity()
