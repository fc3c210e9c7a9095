"""Everything that is evaluated once: a spec's imports and operands."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from guardgen.runtime.identity import alive, hold
from guardgen.runtime.snapshots import copy_of, freeze
from guardgen.spec.checks import Operand, Use
from guardgen.spec.expression import NOT_LITERAL, literal_of
from guardgen.spec.model import Import, Spec


@dataclass(frozen=True)
class Prepared:
    """An extern that was held or frozen earlier. It may only be used as the whole of an operand."""

    operand: Any


class Operands:
    """The value of each operand, in the form that its check needs.

    `names` holds the imports and externs that calls read. The others are let go.
    """

    def __init__(self, spec: Spec, externs: Mapping[str, Any] | None = None) -> None:
        externs = externs or {}
        _check_externs(spec, externs)
        names = {module.name: _import(module) for module in spec.imports} | dict(externs)
        self._values = {operand: _prepare(operand, names) for operand in spec.operands}
        self.names: dict[str, Any] = {}
        if spec.imports or spec.externs:
            read = {name for f in spec.frames for e in f.expressions() for name in e.names}
            self.names = {name: names[name] for name in spec.global_names if name in read}

    def __getitem__(self, operand: Operand) -> Any:
        return self._values[operand]


def _check_externs(spec: Spec, externs: Mapping[str, Any]) -> None:
    if missing := [name for name in spec.externs if name not in externs]:
        raise TypeError(f"missing externs: {', '.join(missing)}")
    if len(externs) != len(spec.externs):
        unknown = [str(name) for name in externs if name not in spec.externs]
        declared = ", ".join(spec.externs) or "none"
        raise TypeError(f"unexpected externs: {', '.join(unknown)} (the spec declares {declared})")


def _import(module: Import) -> ModuleType:
    return importlib.import_module(module.module) if module.alias else __import__(module.module)


def _prepare(operand: Operand, names: dict[str, Any]) -> Any:
    if type(given := names.get(operand.expression.text)) is Prepared:
        return given.operand
    if operand.use is Use.HELD:  # no local may keep the value alive while that is tested
        return alive(hold(_evaluate(operand, names)), operand.expression.text)
    value = _evaluate(operand, names)
    if operand.use is Use.FROZEN:
        return freeze(value)
    return copy_of(value) if operand.use is Use.COPIED else value


def _evaluate(operand: Operand, names: dict[str, Any]) -> Any:
    use, expression = operand
    # A default such as `[]` reaches user code as it is, so it must not be the spec's cached one.
    value = literal_of(expression.tree) if use is Use.VALUE else expression.literal
    return eval(expression.text, names) if value is NOT_LITERAL else value
