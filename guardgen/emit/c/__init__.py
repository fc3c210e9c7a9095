"""The C back end."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from guardgen.emit import helpers
from guardgen.emit.c.constants import Constants
from guardgen.emit.c.learning import is_large, with_probes
from guardgen.emit.c.patterns import with_keys
from guardgen.emit.c.proofs import with_proofs
from guardgen.emit.c.rewrite import CRewriter, is_text
from guardgen.emit.c.twins import twin_files
from guardgen.emit.functions import Functions
from guardgen.emit.namespace import Namespace
from guardgen.emit.reasons import reasons_of
from guardgen.emit.spelling import Speller, Words
from guardgen.emit.templates import template, verbatim
from guardgen.libraries import LIBRARIES
from guardgen.libraries.vocabulary import DTYPE_CODES
from guardgen.lower import ir
from guardgen.lower.cleanup import add_cleanup, can_raise
from guardgen.lower.flatten import flatten
from guardgen.lower.split import split
from guardgen.lower.verify import verify
from guardgen.names import Names
from guardgen.pattern.model import float_bits
from guardgen.plan import ops
from guardgen.plan.graph import Plan
from guardgen.plan.subtrees import Policy
from guardgen.plan.terms import Term
from guardgen.spec.holes import Hole
from guardgen.spec.model import ParameterKind

# C's keywords, the lower-case macros of its headers, and the templates' own variables.
_RESERVED_WORDS = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual
    union unsigned void volatile while
    complex errno i386 imaginary linux math_errhandling noreturn sched_priority stderr stdin stdout
    unix
    args cx entry int64_t
"""
_RESERVED = frozenset(_RESERVED_WORDS.split())
_RESERVED_PREFIX = re.compile(r"(gg|npy|st|si|sa|sigev|each|part|subtree|table)_")
_FEWEST_WITNESSED = 4  # fewer reads are as quick to repeat as a witness is to find
_PREFIXES = {ir.Role.FRAME: "check_", ir.Role.EACH: "each_", ir.Role.SUBTREE: "subtree_"}


def _local_style(name: str) -> str:
    """Lower case, which keeps clear of nearly every macro."""
    name = name.lower()
    return f"the_{name}" if _RESERVED_PREFIX.match(name) else name


class _CFunctions(Functions):
    policy = Policy(reads_in_frame=8, reads_in_outermost=8, reads_in_inner=3, may_repeat=True)

    def __init__(self, namespace: Namespace, constants: Constants) -> None:
        self._has_rows, self._constants = namespace.has_rows, constants
        self.global_names = Names(lambda name: False)
        super().__init__(namespace.spec, warns=namespace.standalone)  # else it is a pattern

    def local_names(self) -> Names:
        return Names(_RESERVED.__contains__, _local_style)

    def function_name(self, role: ir.Role, hint: str) -> str:
        return self.global_names.fresh(hint, _PREFIXES[role])

    def adapt(self, plan: Plan, role: ir.Role) -> Plan:
        plan = CRewriter()(plan._replace(root=with_proofs(plan.root)))
        has_keys = self._has_rows and role is not ir.Role.EACH  # which may be one of some options
        return plan._replace(root=with_keys(plan.root)) if has_keys else plan

    def finish(self, function: ir.Function, names: Names) -> ir.Function:
        stem = function.name.removeprefix("check_")
        function = flatten(with_probes(function, self._constants.site), names)
        for switch in ir.walk(function.body):
            if isinstance(switch, ir.Switch):
                switch.name = self.global_names.fresh(stem, "table_")
        pieces = split(function, partial(self.global_names.fresh, stem, "part_"))
        pieces = [add_cleanup(piece, self.local_names()) for piece in pieces]
        for piece in pieces:
            verify(piece)
        self.routines += pieces[:-1]
        return pieces[-1]


class _CSpeller(Speller):
    language = "c"
    words = (
        Words(not_="", and_="&&", or_="||", eq="==", is_="==", is_not="!="),
        Words(not_="!", and_="||", or_="&&", eq="!=", is_="!=", is_not="=="),
    )

    def __init__(self, **context: Any) -> None:
        super().__init__(**context, name_of=self.name_of)
        self._is_in_part = False

    def function(self, function: ir.Function) -> str:
        self._is_in_part = function.role is ir.Role.PART
        text = self.macro(function.role.name)(function)
        self._is_in_part = False
        return text

    def name_of(self, variable: ir.Variable) -> str:
        """A part has its caller's slots by their addresses."""
        return f"*{variable.name}" if variable.is_slot and self._is_in_part else variable.name

    def value(self, term: Term) -> str:
        if term.op is ir.VARIABLE:
            return self.name_of(term.data)
        is_logic = term.op in (ops.ALL, ops.ANY, ops.NOT)
        return self.test(term) if is_logic else super().value(term)


class _Locals(NamedTuple):
    """What a function has to declare, and so what the compiler would warn of if it were unused."""

    parameters: set[ir.Variable]
    variables: list[ir.Variable]
    switches: list[ir.Switch]
    has_entry: bool

    @classmethod
    def of(cls, function: ir.Function) -> _Locals:
        statements = list(ir.walk(function.body))
        switches = [s for s in statements if isinstance(s, ir.Switch)]
        return cls(
            {variable for s in statements for variable in s.reads() if variable.is_parameter},
            [variable for variable in ir.assigned(function.body) if not variable.is_slot],
            switches,
            any(isinstance(statement, ir.Return) for statement in statements),
        )


@cache
def _header() -> str:
    return template("c/guardgen.h.jinja").render(verbatim=verbatim, dtype_codes=DTYPE_CODES)


def generate(namespace: Namespace, module: str, origin: str) -> dict[str, str]:
    constants = Constants(namespace)
    code = _CFunctions(namespace, constants)
    speller = _CSpeller(
        g=namespace,
        k=constants,
        is_large=is_large,
        is_hole=lambda constant: type(constant) is Hole,
        can_raise=can_raise,
        is_text=is_text,
        is_witnessed=lambda routine: routine.reads >= _FEWEST_WITNESSED and not routine.is_envelope,
        repeated_names=code.repeated_names,
        count_texts=lambda subjects: sum(map(is_text, subjects)),
        float_bits=float_bits,
        locals_of=_Locals.of,
        Kind=ParameterKind,
    )
    context = {
        "g": namespace,
        "module": module,
        "origin": origin,
        "helpers": helpers,
        "reasons_of": reasons_of,
    }
    twins = twin_files(namespace, module, origin)
    files = twins | {
        f"{module}.c": template("c/module.c.jinja").render(
            context, k=constants, spell=speller, code=code, twins=twins
        )
    }
    if namespace.standalone:
        files[f"{module}.pyi"] = template("c/module.pyi.jinja").render(context)
        files["guardgen_runtime.h"] = helpers.shared_file("c/guardgen_runtime.h.jinja")
    if namespace.has_rows:
        files["guardgen_rows.h"] = verbatim("c/guardgen_rows.h")
    return files | shared_files(namespace.spec.libraries)


def shared_files(libraries: Iterable[str]) -> dict[str, str]:
    """guardgen.h, and what reads these libraries' arrays."""
    files = {"guardgen.h": _header()}
    for library in sorted(libraries):
        if native := LIBRARIES[library].native:
            files |= {name: verbatim(f"c/{name}") for name in native.files}
    return files
