"""The Python back end."""

import builtins
import keyword

from guardgen.emit.functions import Functions
from guardgen.emit.namespace import Namespace
from guardgen.emit.python.rewrite import PythonRewriter
from guardgen.emit.python.speller import PythonSpeller
from guardgen.emit.python.structure import structure
from guardgen.emit.templates import template
from guardgen.lower import ir
from guardgen.names import Names
from guardgen.spec.model import Frame

# Not `dir(builtins)`, which would make the output depend on the interpreter.
_RESERVED = frozenset(
    {*keyword.kwlist, "items", "Exception", "getattr", "id", "isinstance", "issubclass"}
    | {"len", "repr", "type"}
    | {"bool", "bytes", "complex", "dict", "float", "frozenset", "int", "list", "range", "set"}
    | {"slice", "str", "tuple"}
)


class _PythonFunctions(Functions):
    rewriter = PythonRewriter()

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        read = {name for f in namespace.spec.frames for e in f.expressions() for name in e.names}
        self._reserved = _RESERVED | namespace.fixed | (read & vars(builtins).keys())
        super().__init__(namespace.spec)

    def local_names(self) -> Names:
        return Names(self._reserved.__contains__)

    def routine_name(self, hint: str) -> str:
        return self._namespace.private(f"each {hint}")

    def frame_name(self, frame: Frame) -> str:
        return frame.name

    def parameter_name(self, name: str, names: Names) -> str:
        return name

    def finish(self, function: ir.Function, names: Names, *, is_routine: bool) -> ir.Function:
        for switch in ir.walk(function.body):
            if isinstance(switch, ir.Switch):
                switch.name = f"{function.name} table"
        return structure(function, names, is_routine=is_routine)


def generate(namespace: Namespace, module: str, origin: str) -> dict[str, str]:
    text = template("python/module.py.jinja").render(
        g=namespace, origin=origin, spell=PythonSpeller(namespace), code=_PythonFunctions(namespace)
    )
    return {f"{module}.py": text}
