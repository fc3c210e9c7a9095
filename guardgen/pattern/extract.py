"""Split a spec into its pattern and its filling."""

import dataclasses
from typing import Any

from guardgen.pattern.expressions import ANY_ITEM, Expressions, Step
from guardgen.pattern.fields import bindable_fields, holes_in
from guardgen.pattern.model import Filling, Pattern, fields_of
from guardgen.pattern.parts import Parts, Renaming
from guardgen.spec import arrays, checks
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard, Import, Node, Parameter, Spec


def extract(spec: Spec, has_rows: bool = False) -> tuple[Pattern, Filling]:
    extractor = _Extractor(spec)
    extractor.spec(spec)
    operands = tuple(operand for frame in spec.frames for operand in frame.operands())
    names = tuple(extractor.rename.originals)
    return (
        Pattern(tuple(extractor.parts.all), spec.libraries, has_rows),
        Filling(tuple(extractor.parts.values), operands, names, spec.frames),
    )


class _Extractor:
    """Each method gives the number of a part."""

    def __init__(self, spec: Spec) -> None:
        self.parts, self.rename = Parts(), Renaming()
        self._expressions = Expressions(self.parts, self.rename)

    def spec(self, spec: Spec) -> int:
        add = self.parts.add
        frames = [self._frame(spec, number) for number in range(len(spec.frames))]
        used = self.rename.originals
        externs = set(spec.externs)
        modules = {it.name: it.module if it.alias else it.name for it in spec.imports}
        imports = [add(Import, modules[n], self.rename(n)) for n in used if n in modules]
        renamed = [self.rename(name) for name in used if name in externs]
        return add(Spec, add(tuple, *frames), add(tuple, *imports), add(tuple, *renamed))

    def _frame(self, spec: Spec, number: int) -> int:
        frame = spec.frames[number]
        self._expressions.enter({*spec.global_names, *(p.name for p in frame.parameters)})
        raises = frame.raises and self._expressions.opaque(frame.raises)
        return self._record(frame, name=f"frame_{number}", raises=raises)

    def _record(self, record: Any, **given: Any) -> int:
        """A dataclass. The fields that are not given go in with their constants taken out."""
        kind: Any = type(record)
        fields = fields_of(kind)
        return self.parts.add(
            kind, *[given[f] if f in given else self._any(getattr(record, f)) for f in fields]
        )

    def _any(self, value: Any) -> Any:
        kind = type(value)
        if kind is tuple:
            return self.parts.add(tuple, *map(self._any, value))
        if issubclass(kind, Expression):
            return self._expressions.source(value)[0]
        if kind is Guard:
            source, step = self._expressions.source(value.source)
            return self._record(value, source=source, checks=self._group(value.checks, step))
        if kind is Node:
            return self._record(value, name=None, message=None)
        if kind is Parameter:
            default = value.default and self._expressions.opaque(value.default)
            return self._record(value, name=self.rename(value.name), default=default)
        return self._record(value) if dataclasses.is_dataclass(kind) else self.parts.datum(value)

    def _group(self, group: tuple[checks.Check, ...], step: Step) -> int:
        kept = [check for check in group if type(check) is not checks.Message]
        return self.parts.add(tuple, *[self._check(check, step) for check in kept])

    def _check(self, check: checks.Check, step: Step) -> int:
        return self._record(check, **self._constants(check, step))

    def _constants(self, check: checks.Check, step: Step) -> dict[str, Any]:
        """The parts for those of a check's fields that may have constants in them."""
        expressions, add, place = self._expressions, self.parts.add, (step, type(check))
        match check:
            case checks.Equals():
                return {"operand": expressions.data(check.operand, (step, checks.In))}
            case checks.OperandCheck():
                return {"operand": expressions.live(check.operand, place)}
            case arrays.ArrayCheck():
                return {"fields": self._fields(check, step)}
            case checks.Repr():
                return {"text": self.parts.hole(check.text, place)}
            case checks.SizesCheck():
                sizes = [expressions.size(s, (place, at)) for at, s in enumerate(check.sizes)]
                return {"sizes": add(tuple, *sizes)}
            case checks.Len():
                return {"size": expressions.size(check.size, place)}
            case checks.Keys():
                return {"items": add(tuple, *map(expressions.opaque, check.items))}
            case checks.ItemsCheck():
                return {"items": add(tuple, *[expressions.data(it, place) for it in check.items])}
            case checks.Access():
                path, below = expressions.source(check.path, step)
                return {"path": path, "checks": self._group(check.checks, below)}
            case checks.Each():
                return {"checks": self._group(check.checks, ANY_ITEM)}
            case checks.AnyOf():
                return {"options": add(tuple, *[self._group(it, step) for it in check.options])}
        return {}

    def _fields(self, check: arrays.ArrayCheck, step: Step) -> int:
        fields, has_free_dtype = bindable_fields(check)
        parts = []
        for field in fields:
            given = holes_in(field, check, has_free_dtype, self.parts, (step, type(field)))
            parts.append(self._record(field, **given or self._constants(field, step)))
        return self.parts.add(tuple, *parts)
