"""The two extensions that serve every kernel: the launcher, and the guards on Triton's state."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from guardgen.build import worker
from guardgen.build.order import Order
from guardgen.emit.c import shared_files
from guardgen.emit.sources import Sources
from guardgen.emit.templates import verbatim
from guardgen.evaluate.operands import Operands
from guardgen.inprocess import Extension
from guardgen.spec.load import loads
from guardgen.spec.model import Spec

_MODULE = "triton_launcher"
_FILES = (f"{_MODULE}.c", "shared.h", "dicts.h", "call.h", "nvidia.h", "function.h", "layers.h")


class Setup(NamedTuple):
    """What the launcher calls back. templates/triton/shared.h has the same fields."""

    driver: Any
    slow_device: Any  # a driver's `get_current_device`...
    fast_device: Any  # ...and what it comes to once a kernel has been launched
    set_eval_frame: Callable[[Any], Any]
    run_function: Any
    run_autotuner: Any
    run_heuristics: Any
    all_kwargs: Any
    launch: Callable[..., Any]
    launch_unwatched: Callable[..., Any]
    site_type: type
    spares: tuple[Any, ...]
    tuning: list[Any]  # the autotuners that are timing a configuration
    learn: Callable[..., None]
    audit: Callable[..., None] | None


class Native(NamedTuple):
    launcher: ModuleType
    bind_state: Callable[[Operands], Any]


@functools.cache
def state_spec() -> Spec:
    return loads(verbatim("triton/state.yaml"))


_loaded: list[Native] = []


def loaded() -> Native | None:
    return _loaded[0] if _loaded else None


def order() -> Callable[[], Native]:
    """The result is for a background job. If torch is imported, tensors will be read directly."""
    libraries = frozenset({"torch"}.intersection(sys.modules))
    files = {name: verbatim(f"triton/{name}") for name in _FILES} | shared_files(libraries)
    launcher, state = Order.of_sources(Sources(_MODULE, files, libraries)), Extension(state_spec())
    worker.want(launcher)

    def load() -> Native:
        state.load()
        _loaded.append(Native(worker.load(launcher), state.bind))
        return _loaded[0]

    return load
