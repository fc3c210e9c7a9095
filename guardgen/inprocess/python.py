"""One spec's guards in Python."""

import itertools
import linecache
import weakref
from collections.abc import Callable
from types import CodeType
from typing import Any

from guardgen.emit import render
from guardgen.emit.namespace import Namespace
from guardgen.emit.sources import Sources
from guardgen.evaluate.guards import misses_of
from guardgen.evaluate.operands import Operands
from guardgen.spec.model import Frame, Spec

_serial_numbers = itertools.count(1)


def bind_python(spec: Spec, operands: Operands, is_twin: bool = False) -> Any:
    namespace = Namespace(spec, standalone=False, is_twin=is_twin)
    guards = _load_python(render(namespace, "guards", "python", "a spec"))(
        **{name: operands.names[name] for name in namespace.globals_read},
        **{name: operands[operand] for operand, name in namespace.operands.items()},
        **{namespace.misses: misses_of(spec, operands)},
    )
    return explicable(guards, spec.frames, operands)


def explicable(guards: Any, frames: tuple[Frame, ...], operands: Operands) -> Any:
    """Leave on each function what `explain` needs."""
    for frame in frames:
        guard = getattr(guards, frame.name)
        getattr(guard, "__self__", guard).__guardgen__ = (frame, operands)
    return guards


def _load_python(sources: Sources) -> Callable[..., Any]:
    """Run the module, and show its text in tracebacks and debuggers for as long as it lives."""
    (text,) = sources.files.values()
    file = f"<guardgen {next(_serial_numbers)}>"
    code: CodeType = compile(text, file, "exec")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    weakref.finalize(code, linecache.cache.pop, file, None)
    module: dict[str, Any] = {"__code__": code}  # with no `__name__`, which Dynamo would import
    exec(code, module)
    bind: Callable[..., Any] = module.pop("bind")
    return bind
