"""Compile declarative JIT guard trees to flat Python and C."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from guardgen.errors import AuditError as AuditError
    from guardgen.errors import BuildError as BuildError
    from guardgen.errors import NotAcceleratedWarning as NotAcceleratedWarning
    from guardgen.errors import SpecError as SpecError
    from guardgen.errors import UnreachableEntryWarning as UnreachableEntryWarning
    from guardgen.evaluate.explanation import explain as explain
    from guardgen.hosts import accelerate as accelerate
    from guardgen.inprocess import compile as compile
    from guardgen.jit import capture as capture
    from guardgen.jit import specialize as specialize
    from guardgen.spec.load import load as load
    from guardgen.spec.load import loads as loads
    from guardgen.spec.model import Spec as Spec

# Imported on first use, so that the command line starts without Jinja or YAML.
_HOMES = {
    "AuditError": "errors",
    "BuildError": "errors",
    "NotAcceleratedWarning": "errors",
    "Spec": "spec.model",
    "SpecError": "errors",
    "UnreachableEntryWarning": "errors",
    "accelerate": "hosts",
    "capture": "jit",
    "compile": "inprocess",
    "explain": "evaluate.explanation",
    "load": "spec.load",
    "loads": "spec.load",
    "specialize": "jit",
}
__all__ = list(_HOMES)

_IMPORTED = time.time()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'guardgen' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"guardgen.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
