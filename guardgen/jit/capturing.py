"""All the guards for one call."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from guardgen.jit.builder import Builder
from guardgen.jit.externs import Externs
from guardgen.jit.policy import Options
from guardgen.spec.model import Spec


def capture(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Spec, dict[str, Any]]:
    """The guards that `specialize` would deduce for this call, and the externs to bind them to.

    The spec has one frame, named after the function, with one entry. `fn` is not called.
    """
    guards = deduce(fn, args, kwargs).finish()
    return guards.spec, guards.externs


def deduce(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: Mapping[str, Any] | None = None,
    options: Options | None = None,
    pool: Externs | None = None,
) -> Builder:
    """A builder that has guarded the arguments, the function, and all that they lead to."""
    builder = Builder(fn, args, kwargs, options, pool)
    for trace in builder.arguments.values():
        trace.guard()
    builder.function().guard()
    if builder.options.also:
        builder.options.also(builder)
    for path in sorted(builder.options.marked):
        root = re.split(r"[.\[]", path)[0]
        if root not in builder.deduction.paths_met:
            raise ValueError(f"`{path}` is marked, but no parameter, global or cell is {root!r}")
    return builder
