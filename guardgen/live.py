"""Build guards in this process."""

import builtins
import itertools
import linecache
import weakref
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from guardgen.emit import check_backend, render
from guardgen.emit.namespace import Namespace
from guardgen.emit.sources import Sources
from guardgen.evaluate.guards import evaluated_guards, misses_of
from guardgen.evaluate.operands import Operands
from guardgen.pattern import extract
from guardgen.plan import warn_of_unreachable
from guardgen.runtime.surface import surface
from guardgen.runtime.twins import add_twins
from guardgen.spec.arrays import traced_frames
from guardgen.spec.model import Frame, Spec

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
    check_backend(backend)
    operands = Operands(spec, externs)
    if strict:
        warn_of_unreachable(spec)
        return evaluated_guards(spec, operands, strict=True)
    if backend == "python":
        return bind_python(spec, operands)
    warn_of_unreachable(spec)
    extension = Extension(spec)
    extension.build()
    return extension.bind(operands)


def binder(spec: Spec, backend: str) -> Callable[[Operands], Any]:
    extension = Extension(spec)
    extension.load()
    return extension.bind


class Extension:
    """A spec's guards in C. It refers to no live object, and shares a build with like specs."""

    def __init__(self, spec: Spec) -> None:
        from guardgen.native import PatternExtension  # slow to import

        self._spec = spec
        pattern, self._filling = extract(spec)
        self._native = PatternExtension.of(pattern)
        self._native.announce()

    @property
    def is_loaded(self) -> bool:
        return self._native.module is not None

    def build(self) -> None:
        """Load it, building it in this process if need be."""
        self._native.build()

    def load(self) -> None:
        """For a background job: another process does the building. Raises BuildError."""
        self._native.load()

    def bind(self, operands: Operands) -> Any:
        frames = self._filling.frames
        functions, _ = self._native.frames(self._filling, operands)
        entries = {frame.name: frame.entry_names for frame in frames}
        keyed = [frame.name for frame in frames if frame.has_result]
        misses = misses_of(self._spec, operands)
        guards = surface(entries, functions, self._native.join, misses, keyed)
        if traced := traced_frames(frames):
            twins = bind_python(self._spec, operands, is_twin=True)
            add_twins(guards, twins, traced, vars(self._native.module)["__pair__"])
        return _explicable(guards, frames, operands)


def bind_python(spec: Spec, operands: Operands, is_twin: bool = False) -> Any:
    namespace = Namespace(spec, standalone=False, is_twin=is_twin)
    guards = _load_python(render(namespace, "guards", "python", "a spec"))(
        **{name: operands.names[name] for name in namespace.globals_read},
        **{name: operands[operand] for operand, name in namespace.operands.items()},
        **{namespace.misses: misses_of(spec, operands)},
    )
    return _explicable(guards, spec.frames, operands)


def _explicable(guards: Any, frames: tuple[Frame, ...], operands: Operands) -> Any:
    """Leave on each function what `explain` needs."""
    for frame in frames:
        guard = getattr(guards, frame.name)
        getattr(guard, "__self__", guard).__guardgen__ = (frame, operands)
    return guards


def _load_python(sources: Sources) -> Callable[..., Any]:
    """Run the module, and show its text in tracebacks and debuggers for as long as it lives."""
    (text,) = sources.files.values()
    file = f"<guardgen {next(_serial_numbers)}>"
    code: CodeType = builtins.compile(text, file, "exec")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    weakref.finalize(code, linecache.cache.pop, file, None)
    module: dict[str, Any] = {"__code__": code}  # with no `__name__`, which Dynamo would import
    exec(code, module)
    bind: Callable[..., Any] = module.pop("bind")
    return bind
