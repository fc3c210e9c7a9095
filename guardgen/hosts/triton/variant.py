"""A compiled kernel, with the state of Triton's under which it may be launched, and how."""

import inspect
import weakref
from typing import Any, NamedTuple

from triton import knobs

from guardgen.evaluate.operands import Operands
from guardgen.hosts.report import Record, Untranslatable
from guardgen.hosts.triton import nvidia
from guardgen.hosts.triton.native import Native, state_spec
from guardgen.hosts.triton.stock import Lookup

_OF_THE_LAUNCHER = ("launch", "launch_pdl", "launch_cooperative_grid")


class Variant(NamedTuple):
    """What the guards on the arguments choose. The launcher reads the first five fields."""

    compiled: weakref.ref[Any]  # weak, so that clearing Triton's cache still unloads it
    key: str  # in that cache
    frames: list[Any]  # `is_unwatched` and `is_current` of state.yaml. None never holds.
    plan: bytes | None
    counts: memoryview
    record: Record
    state: Operands
    is_nvidias: bool

    @classmethod
    def of(cls, kernel: Any, lookup: Lookup, record: Record) -> "Variant":
        """It serves no call until `activate`, which needs the extensions."""
        plan, is_nvidias = None, nvidia.has_nvidias_launcher(lookup.compiled)
        try:
            if not is_nvidias:
                raise Untranslatable("that is not the one for NVIDIA")
            plan = nvidia.plan_for(lookup.compiled)
        except Untranslatable as reason:
            record.note = f"calls Triton's launcher, as {reason}"
        compiled, counts = weakref.ref(lookup.compiled), memoryview(record.counts)
        state = _present_state(kernel, lookup, is_nvidias)
        return cls(compiled, lookup.key, [None, None], plan, counts, record, state, is_nvidias)

    def activate(self, native: Native) -> None:
        guards = native.bind_state(self.state)
        self.frames[:] = guards.is_unwatched if self.is_nvidias else None, guards.is_current


def _present_state(kernel: Any, lookup: Lookup, is_nvidias: bool) -> Operands:
    """With another launcher only the frame `is_current` is used, and the rest is left None."""
    externs: dict[str, Any] = dict.fromkeys(state_spec().externs)
    externs |= {
        "kernel_debug": kernel.debug,
        "used_globals": kernel.used_global_vals,
        "debug": knobs.runtime.debug,
        "instrumentation_mode": knobs.compilation.instrumentation_mode,
    }
    if is_nvidias:
        compiled = lookup.compiled
        externs |= {name: getattr(compiled.run, name) for name in _OF_THE_LAUNCHER}
        externs |= {
            "owner": kernel,
            "function": compiled.function,
            "packed_metadata": compiled.packed_metadata,
            "launch_metadata": compiled.launch_metadata.__func__,
            "run_property": inspect.getattr_static(compiled, "run"),
            "launcher": compiled.run,
            "launcher_call": type(compiled.run).__call__,
        }
    return Operands(state_spec(), externs)
