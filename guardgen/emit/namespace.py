"""The global names of a generated module, and the Python that defines them.

Both back ends have one: an extension runs its Python part once, to evaluate the operands.
"""

from __future__ import annotations

import ast
import copy
import math
import sys
from typing import Any

from guardgen.emit import helpers
from guardgen.libraries import LIBRARIES
from guardgen.names import Names
from guardgen.plan.expand import builtin_type
from guardgen.spec.arrays import traced_frames
from guardgen.spec.checks import Operand, Use
from guardgen.spec.expression import NOT_LITERAL, Expression, to_text
from guardgen.spec.model import Spec

_PLAIN = (type(None), bool, int, float, str)


class Namespace:
    """The spec's own names stay as they are. Each name that guardgen adds starts with `_`.

    A stand-alone module evaluates its own imports and operands, and takes its helpers from a shared
    file. Any other imports the helpers from guardgen, and is given the rest through `bind`.
    """

    libraries = LIBRARIES
    has_rows = False

    def __init__(self, spec: Spec, *, standalone: bool, is_twin: bool = False) -> None:
        """A twin is Python that goes with an extension, as guardgen.runtime.twins says."""
        self.spec, self.standalone, self.is_twin = spec, standalone, is_twin
        self.is_traced = bool(traced_frames(spec.frames))
        self._global = {*spec.global_names, *(frame.name for frame in spec.frames)}
        self.fixed = self._global | {p.name for frame in spec.frames for p in frame.parameters}
        self._names = Names(lambda name: f"_{name}" in self.fixed)
        self.modules: dict[str, str] = {}
        self.constants: dict[str, str] = {}  # by their definitions
        self.derived: dict[str, str] = {}  # likewise, for those that need a helper or an operand
        self.operands: dict[Operand, str] = {}
        self.dotted: set[str] = set()  # the spec's attributes that are read as `owner.name`
        self.globals_read: dict[str, None] = {}
        self._helpers: dict[str, str] = {}
        self.misses, self.runtime = self.private("misses"), self.private("runtime")

    def private(self, hint: str, prefix: str = "") -> str:
        return f"_{self._names.fresh(hint, prefix)}"

    def _named(self, table: dict[Any, str], key: Any, hint: str) -> str:
        if key not in table:
            table[key] = self.private(hint)
        return table[key]

    def module(self, name: str) -> str:
        return self._named(self.modules, name, name)

    def member(self, library: str, path: str) -> str:
        return f"{self.module(library)}.{path}"

    def array_types(self, library: str) -> list[tuple[str, str]]:
        """A name and a definition for each of a library's plain types. The first is the base."""
        paths = LIBRARIES[library].plain_types
        return [(name, self.member(library, path)) for name, path in paths.items()]

    def helper(self, name: str) -> str:
        return self._named(self._helpers, name, name)

    def constant(self, hint: str, definition: str) -> str:
        return self._named(self.constants, definition, hint)

    def derive(self, hint: str, definition: str) -> str:
        return self._named(self.derived, definition, hint)

    def frozen_list(self, items: tuple[Any, ...]) -> str:
        return f"{self.helper('freeze')}([{', '.join(map(self.literal, items))}])"

    def operand(self, operand: Operand) -> str:
        return self._named(self.operands, operand, operand.expression.text)

    def global_name(self, name: str) -> str:
        self.globals_read[name] = None
        return name

    def parameter_name(self, name: str) -> str:
        return self.literal(name)

    def reads_by_dot(self, name: str) -> bool:
        """Whether to write `owner.name`, of which `runtime.attributes` tells the danger.

        A stand-alone module mends its own code on import, unless torch.compile has to read that.
        """
        is_safe = not self.is_traced if self.standalone else sys.version_info < (3, 14)
        if is_safe:
            self.dotted.add(name)
        return is_safe

    def builtin(self, name: str) -> str:
        """A builtin, even where the spec has given its name to something else."""
        return f"{self.module('builtins')}.{name}" if name in self.fixed else name

    def literal(self, value: Any) -> str:
        if isinstance(value, str) and '"' not in value:  # as black would have it
            return f'"{repr(value)[1:-1]}"'
        if isinstance(value, tuple):
            return f"({', '.join(map(self.literal, value))}{',' * (len(value) == 1)})"
        if isinstance(value, frozenset):
            return f"{{{', '.join(map(self.literal, sorted(value)))}}}"
        if isinstance(value, float | complex) and not math.isfinite(abs(value)):
            return to_text(ast.Constant(value))
        return "..." if value is ... else repr(value)

    def default(self, expression: Expression) -> str:
        if type(expression.literal) in _PLAIN:
            return self.literal(expression.literal)
        return self.operand(Operand(Use.VALUE, expression))

    @staticmethod
    def shown_default(expression: Expression) -> str:
        """A default for a stub or a docstring, where only a plain literal can stand."""
        return expression.text if type(expression.literal) in _PLAIN else "..."

    def expression(self, expression: Expression) -> str:
        """An operand's text, with no builtin in it mistaken for a frame."""
        hidden = expression.names & self._global.difference(self.spec.global_names)
        if not hidden:
            return expression.text
        tree = copy.deepcopy(expression.tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id in hidden:
                node.id = self.builtin(node.id)
        return to_text(tree)

    def raises(self) -> dict[str, str]:
        """The name of the class that each frame raises, if it has one."""
        frames = self.spec.frames
        return {f.name: self.operand(Operand(Use.VALUE, f.raises)) for f in frames if f.raises}

    def evaluated_operands(self) -> dict[Operand, str]:
        """The operands that the module evaluates. One that no entry needs must still not fail."""
        if not self.standalone:
            return {}
        for operand in self.spec.operands:
            expression = operand.expression
            if expression.literal is NOT_LITERAL and not builtin_type(self.spec, expression):
                self.operand(operand)
        return {o: self.operands[o] for o in self.spec.operands if o in self.operands}

    def externs(self) -> list[str] | None:
        """The parameters of `bind`, if the module has one."""
        if self.standalone:
            return list(self.spec.externs) or None
        return [*self.globals_read, *self.operands.values(), self.misses]

    def defined(self) -> list[str]:
        """The module's names for modules, helpers and operands."""
        tables: tuple[dict[Any, str], ...] = (self.modules, self._helpers, self.operands)
        return [name for table in tables for name in table.values()]

    def imported_helpers(self) -> list[tuple[str, str, str]]:
        """The module in guardgen, the name and the alias of each."""
        used = sorted(self._helpers.items())
        return [(helpers.helpers()[name].module, name, alias) for name, alias in used]
