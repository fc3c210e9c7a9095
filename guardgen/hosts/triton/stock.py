"""Triton's own steps, one at a time: finding a compiled kernel, and launching it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from triton import knobs
from triton.runtime import driver
from triton.runtime.jit import compute_cache_key

from guardgen.errors import AuditError

_KNOBS_IN_THE_KEY = [
    name
    for name in ("instrumentation_mode", "fpsan_homomorphic_casts")
    if hasattr(knobs.compilation, name)
]


class Lookup(NamedTuple):
    """What `JITFunction.run` finds for a call. It finds no kernel if it would have to compile."""

    device: Any
    backend: Any
    binder: Any
    given: dict[str, Any]  # the keywords
    parameters: dict[str, Any]
    specialization: list[tuple[Any, Any]]
    key: str
    compiled: Any

    @classmethod
    def of(cls, kernel: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> "Lookup":
        added = {"debug": kwargs.get("debug", kernel.debug) or knobs.runtime.debug}
        added |= {name: getattr(knobs.compilation, name) for name in _KNOBS_IN_THE_KEY}
        device = driver.active.get_current_device()
        kernels, keys, _, backend, binder = kernel.device_caches[device]
        parameters, specialization, options = binder(*args, **kwargs | added)
        key = compute_cache_key(keys, specialization, options)
        found = kernels.get(key)
        return cls(device, backend, binder, kwargs, parameters, specialization, key, found)


def obstacle(kernel: Any) -> str | None:
    """What only Triton's `run` can do for this kernel now. state.yaml sees one that comes later."""
    if taken := {"debug", *_KNOBS_IN_THE_KEY}.intersection(kernel.arg_names):
        return f"Triton itself sets the parameter `{min(taken)}`"
    if kernel.pre_run_hooks:
        return "the kernel has a pre-run hook"
    if knobs.runtime.add_stages_inspection_hook is not None:
        return "knobs.runtime.add_stages_inspection_hook is set"
    if getattr(knobs.compilation, "fpsan_homomorphic_casts", False):
        return "knobs.compilation.fpsan_homomorphic_casts is set"
    return None


def changed_global(kernel: Any) -> str | None:
    """The name of a global that the kernel was compiled with, and for which `run` would raise."""
    for (name, _), (value, namespace) in kernel.used_global_vals.items():
        if namespace.get(name, object()) != value:
            return str(name)
    return None


def audit(
    kernel: Any, compiled: Any, _variant: object, args: Sequence[Any], kwargs: dict[str, Any]
) -> None:
    """Raises AuditError unless Triton would launch the compiled kernel that the guards chose."""
    lookup = Lookup.of(kernel, args, kwargs)
    if lookup.compiled is not compiled:
        problem = f"Triton's key is {lookup.key}"
    elif name := changed_global(kernel):
        problem = f"the global {name} has changed"
    elif not (problem := obstacle(kernel) or ""):
        return
    raise AuditError(f"the guards of {kernel.__name__} chose a compiled kernel, but {problem}")


def launch(compiled: Any, grid: Any, stream: Any, values: Sequence[Any]) -> Any:
    """Launch through the back end's own launcher, with the hooks."""
    x, y, z = _dimensions(grid)
    metadata = compiled.launch_metadata(grid, stream, *values)
    hooks = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
    compiled.run(
        x, y, z, stream, compiled.function, compiled.packed_metadata, metadata, *hooks, *values
    )
    return compiled


def launch_unwatched(compiled: Any, grid: Any, stream: Any, values: Sequence[Any]) -> Any:
    """The same where there are no hooks, so that nobody needs a description of the launch."""
    x, y, z = _dimensions(grid)
    compiled.run(
        x, y, z, stream, compiled.function, compiled.packed_metadata, None, None, None, *values
    )
    return compiled


def _dimensions(grid: Any) -> tuple[Any, Any, Any]:
    rank = len(grid)
    return grid[0], grid[1] if rank > 1 else 1, grid[2] if rank > 2 else 1


def call_launcher(launcher: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What `kernel[grid](...)` does, for Dynamo to trace and for calls that Python must refuse."""
    return launcher.kernel.run(*args, grid=launcher.grid, warmup=False, **kwargs)
