"""From a spec to the text of a module."""

from importlib import import_module

from guardgen.emit.namespace import Namespace
from guardgen.emit.sources import Sources
from guardgen.errors import BuildError
from guardgen.gc_pause import collector_paused
from guardgen.pattern import Pattern
from guardgen.plan.terms import interning
from guardgen.spec.model import Spec

BACKENDS = ("python", "c")


def generate(spec: Spec, *, module: str, backend: str, origin: str) -> Sources:
    """A module that needs no guardgen at run time. `origin` names the spec in its header."""
    return render(Namespace(spec, standalone=True), module, backend, origin)


def generate_pattern(pattern: Pattern) -> Sources:
    """C for every spec that has this pattern."""
    from guardgen.emit.c.patterns import PatternNamespace  # slow to import

    return render(PatternNamespace(pattern), "guards", "c", "a spec")


def check_backend(backend: str) -> None:
    if backend not in BACKENDS:
        raise ValueError(f"backend must be one of {BACKENDS}, not {backend!r}")


def render(namespace: Namespace, module: str, backend: str, origin: str) -> Sources:
    check_backend(backend)
    emit = import_module(f"{__name__}.{backend}").generate
    try:
        with collector_paused(), interning():
            files = emit(namespace, module, origin)
    except RecursionError:
        raise BuildError(f"{origin} is nested too deeply for Python's stack") from None
    return Sources(module, files, namespace.spec.libraries)
