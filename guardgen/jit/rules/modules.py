"""Modules, of which code reads the attributes that it names."""

import inspect
from types import ModuleType

from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, TRUSTING
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_class_of
from guardgen.jit.rules.origin import is_followed
from guardgen.jit.rules.patterns import guard_matches, is_machinery
from guardgen.jit.rules.reads import ANYTHING, whole
from guardgen.jit.rules.scalars import guard_decimal_context
from guardgen.jit.rules.torch import guard_modes
from guardgen.spec.checks import Lacks
from guardgen.spec.expression import Expression


@register(ModuleType)
def guard_module(trace: Trace) -> None:
    names, deduction = vars(trace.value), trace.builder.deduction
    is_own = is_followed(trace, names.get("__name__"))
    trace = trace.under(ENVIRONMENT if is_own else TRUSTING)

    def guard_name(name: str) -> None:
        if "*" in name:
            for match in guard_matches(trace.attr("__dict__"), name) if is_own else ():
                guard_name(match)
        elif name in names:
            if not is_machinery(name):
                trace.attr(name).guard()
        elif is_own:
            trace.attr("__dict__").check(Lacks((Expression.constant(name),)))
        elif _is_flag(trace.value, name):
            trace.attr(name).guard()

    def expose() -> None:
        deduction.when(ANYTHING, lambda: deduction.guess(lambda: guard_name("*")))

    if is_own and (known_as := trace.path.rpartition(".")[2]).isidentifier():
        deduction.when(whole(known_as), expose)  # code that only reads `it.name` cannot search it
    elif is_own:
        expose()
    if trace.visit(pin=True):
        deduction.watch(guard_name)
        if type(trace.value) is not ModuleType:
            guard_class_of(trace)
        if is_own and "__getattr__" in names:
            guard_name("__getattr__")
        if names.get("__name__") == "torch":
            guard_modes(trace)
        elif names.get("__name__") == "decimal":
            guard_decimal_context(trace)


def _is_flag(module: ModuleType, name: str) -> bool:
    """Whether the module's class keeps it, as with `torch.backends.cudnn.benchmark`."""
    member = vars(type(module)).get(name)
    return inspect.isdatadescriptor(member) and not name.startswith("__") and hasattr(module, name)
