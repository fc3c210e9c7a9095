"""What classes, modules and instances share: a dict of names, each there or absent."""

import fnmatch
import sys
from collections.abc import Iterable
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.policy import FOREIGN

_MACHINERY = ("__builtins__", "__spec__", "__loader__", "__warningregistry__")


def is_machinery(name: str) -> bool:
    """Whether Python keeps this global for itself."""
    return name in _MACHINERY


def slot_of(namespace: Trace, name: str, path: str, holder: Any = None) -> Trace | None:
    """The trace of what the name stands for, if it is state. Its absence is guarded.

    `holder` is the class, if the namespace is a view of its dict.
    """
    holder = namespace.value if holder is None else holder
    if not namespace.builder.settling.is_state(holder, name, path, namespace.policy):
        return None
    if name in namespace.value:
        return namespace.item(name).at(path)
    namespace.guard_absent(name)
    return None


def matching(namespace: Iterable[object], pattern: str) -> tuple[str, ...]:
    return tuple(fnmatch.filter([name for name in list(namespace) if type(name) is str], pattern))


def guard_matches(namespace: Trace, pattern: str) -> tuple[str, ...]:
    """Guard which names fit the pattern, and give them."""
    if pattern != "*" or not namespace.guard_keys():
        namespace.builder.call(matching, namespace, pattern).guard_equal()
    return matching(namespace.value, pattern)


def is_lasting(kind: type) -> bool:
    """Whether its module has it, and so keeps it alive."""
    return getattr(sys.modules.get(kind.__module__), "__dict__", {}).get(kind.__name__) is kind


def home_of(trace: Trace, namespace: dict[str, Any]) -> Trace | None:
    """The imported module that has these globals.

    All that is guarded in libraries is read from `sys.modules`, so one witness stands for it.
    """
    name = namespace.get("__name__")
    module = sys.modules.get(name) if type(name) is str else None
    if not isinstance(module, type(sys)) or vars(module) is not namespace:
        return None
    home = trace.builder.constant(sys.modules, "modules").item(name).at(str(name)).under(FOREIGN)
    home.guard_identity()
    return home
