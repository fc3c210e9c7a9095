"""Build guards in this process."""

import builtins
import itertools
import linecache
import weakref
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from guardgen.emit import render
from guardgen.emit.namespace import Namespace
from guardgen.emit.sources import Sources
from guardgen.evaluate.guards import evaluated_guards, misses_of
from guardgen.evaluate.operands import Operands
from guardgen.spec.model import Spec

_serial_numbers = itertools.count(1)


def compile(
    spec: Spec,
    backend: str = "python",
    externs: Mapping[str, Any] | None = None,
    *,
    strict: bool = False,
) -> Any:
    """An object with a function for each frame, `ENTRIES` and `dispatch`.

    The C back end keeps its builds in a cache. It raises BuildError if it cannot compile.
    `strict` is for tests: it evaluates plainly, and lets an exception from a check propagate.
    """
    if not isinstance(spec, Spec):
        raise TypeError(f"compile takes a Spec from load or loads, not {type(spec).__name__}")
    operands = Operands(spec, externs)
    guards = binder(spec, backend)(operands)
    return evaluated_guards(spec, operands, strict=True) if strict else guards


def binder(spec: Spec, backend: str) -> Callable[[Operands], Any]:
    """Do the slow part of `compile`, which needs no live object. The result does the rest."""
    namespace = Namespace(spec, standalone=False)
    sources = render(namespace, "guards", backend, "a spec")
    bind = _load_python(sources) if backend == "python" else _load_c(sources)

    def bound(operands: Operands) -> Any:
        guards = bind(
            **{name: operands.names[name] for name in namespace.globals_read},
            **{name: operands[operand] for operand, name in namespace.operands.items()},
            **{namespace.misses: misses_of(spec, operands)},
        )
        for frame in spec.frames:  # for `explain`
            guard = getattr(guards, frame.name)
            getattr(guard, "__self__", guard).__guardgen__ = (frame, operands)
        return guards

    return bound


def _load_c(sources: Sources) -> Callable[..., Any]:
    from guardgen.build.cache import load_extension  # slow to import

    bind: Callable[..., Any] = load_extension(sources).bind
    return bind


def _load_python(sources: Sources) -> Callable[..., Any]:
    """Run the module, and show its text in tracebacks and debuggers for as long as it lives."""
    (text,) = sources.files.values()
    file = f"<guardgen {next(_serial_numbers)}>"
    code: CodeType = builtins.compile(text, file, "exec")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    weakref.finalize(code, linecache.cache.pop, file, None)
    module: dict[str, Any] = {"__name__": sources.module, "__code__": code}
    exec(code, module)
    bind: Callable[..., Any] = module.pop("bind")
    return bind
