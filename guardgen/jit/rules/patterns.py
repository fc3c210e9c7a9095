"""The names in a namespace that a computed name may stand for."""

import fnmatch
from collections.abc import Iterable

from guardgen.jit.builder import Trace

_MACHINERY = ("__builtins__", "__spec__", "__loader__", "__warningregistry__")


def is_machinery(name: str) -> bool:
    """Whether Python keeps this global for itself."""
    return name in _MACHINERY


def matching(namespace: Iterable[object], pattern: str) -> tuple[str, ...]:
    return tuple(fnmatch.filter([name for name in list(namespace) if type(name) is str], pattern))


def guard_matches(namespace: Trace, pattern: str) -> tuple[str, ...]:
    """Guard which names fit the pattern, and give them."""
    if pattern != "*" or not namespace.guard_keys():
        namespace.builder.call(matching, namespace, pattern).guard_equal()
    return matching(namespace.value, pattern)
