"""`os.environ`. The guards test its variables without holding a value where it could be printed."""

import os
import weakref
from typing import Any

from guardgen.guards.environment import Unchanged
from guardgen.jit.builder import Trace
from guardgen.jit.reading import facts
from guardgen.jit.registry import register

_tests: weakref.WeakValueDictionary[bytes | None, Unchanged] = weakref.WeakValueDictionary()


@register("os._Environ")
def guard_environment(trace: Trace) -> None:
    def guard_variable(name: Any) -> None:
        """With None, all of them."""
        key = os.fsencode(name) if isinstance(name, str | bytes) else None
        test = _tests.get(key)
        if test is None or not test():  # the same object for the same value lets entries merge
            test = _tests[key] = Unchanged(key)
        hint = f"{'environment' if key is None else os.fsdecode(key)}_is_unchanged"
        trace.builder.constant(test, hint).call().guard_identity()

    if trace.visit(pin=True):
        for kind in (facts.KEY, facts.HAS, facts.ESCAPED):
            trace.on(kind, guard_variable)
