"""`guardgen.compile`."""

from collections.abc import Mapping
from typing import Any

from guardgen.emit import check_backend
from guardgen.evaluate.guards import evaluated_guards
from guardgen.evaluate.operands import Operands
from guardgen.inprocess.extension import Extension
from guardgen.inprocess.python import bind_python
from guardgen.plan import warn_of_unreachable
from guardgen.spec.model import Spec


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
