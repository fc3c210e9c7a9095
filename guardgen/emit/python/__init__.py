"""The Python back end."""

import builtins
import keyword

from guardgen.emit import helpers
from guardgen.emit.functions import Functions
from guardgen.emit.namespace import Namespace
from guardgen.emit.python.rewrite import PythonRewriter
from guardgen.emit.python.search import with_searches
from guardgen.emit.python.speller import PythonSpeller
from guardgen.emit.python.structure import structure
from guardgen.emit.templates import template
from guardgen.lower import ir
from guardgen.names import Names
from guardgen.plan.expand import BUILTIN_TYPES
from guardgen.plan.graph import Plan
from guardgen.plan.subtrees import Policy

# Not `dir(builtins)`, which would make the output depend on the interpreter.
_RESERVED = frozenset(
    {*keyword.kwlist, "items", "Exception", "getattr", "id", "isinstance", "issubclass"}
    | {"hasattr", "len", "repr", "type"}
    | BUILTIN_TYPES
)


class _PythonFunctions(Functions):
    # A call costs as much as a few guards, so only a large frame is split.
    policy = Policy(reads_in_frame=100, reads_in_outermost=8, reads_in_inner=8, may_repeat=False)

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        read = {name for f in namespace.spec.frames for e in f.expressions() for name in e.names}
        self._reserved = _RESERVED | namespace.fixed | (read & vars(builtins).keys())
        super().__init__(namespace.spec, warns=not namespace.is_twin)

    def local_names(self) -> Names:
        return Names(self._reserved.__contains__)

    def function_name(self, role: ir.Role, hint: str) -> str:
        if role is ir.Role.FRAME:
            return hint
        return self._namespace.private(hint, "each_" if role is ir.Role.EACH else "check_")

    def parameter_name(self, role: ir.Role, name: str, names: Names) -> str:
        return name if role is ir.Role.FRAME else names.fresh(name)

    def adapt(self, plan: Plan, role: ir.Role) -> Plan:
        return PythonRewriter()(plan._replace(root=with_searches(plan.root)))

    def finish(self, function: ir.Function, names: Names) -> ir.Function:
        for switch in ir.walk(function.body):
            if isinstance(switch, ir.Switch):
                switch.name = f"{function.name} table"
        raising = (frame.name for frame in self._namespace.spec.frames if frame.raises)
        return structure(function, names, raises=function.name in raising)


def generate(namespace: Namespace, module: str, origin: str) -> dict[str, str]:
    from guardgen.emit.reasons import reasons_of  # which imports this package

    text = template("python/module.py.jinja").render(
        g=namespace,
        origin=origin,
        helpers=helpers,
        reasons_of=reasons_of,
        spell=PythonSpeller(namespace),
        code=_PythonFunctions(namespace),
    )
    files = {f"{module}.py": text}
    if namespace.standalone:
        files["guardgen_runtime.py"] = helpers.shared_file("python/guardgen_runtime.py.jinja")
    return files
