"""Lowered functions as text, for reading what a pass did.

print(guardgen.lower.printer.printed(function))
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

from guardgen.lower import ir
from guardgen.plan import ops
from guardgen.plan.terms import Term


def printed(function: ir.Function) -> str:
    lines = [f"{function.role.name.lower()} {function.name}({_text(function.parameters)}):"]
    lines += [f"  slot {slot}" for slot in function.slots]
    lines += _indented(function.body)
    lines += [
        f"{rung.name}: release {rung.releases} -> {_text(rung.next)}" for rung in function.rungs
    ]
    return "\n".join(lines)


def _indented(body: list[ir.Statement]) -> Iterator[str]:
    return (f"  {line}" for statement in body for line in _lines(statement))


def _lines(statement: ir.Statement) -> Iterator[str]:
    failure = getattr(statement, "on_failure", None)
    otherwise = f" else -> {failure.name}" if failure else ""
    match statement:
        case ir.Comment(text):
            yield f"# {text}"
        case ir.Place(label):
            yield f"{label.name}:"
        case ir.Assign(term, variable=variable):
            yield f"{variable} = {_text(term)}{otherwise}"
        case ir.Switch(subjects, rows, found, arms):
            yield f"{found} = switch {_text(subjects)}{otherwise}"
            yield from (f"  row {row.key} -> {row.entry}" for row in rows)
            for arm in arms:
                yield f"arm {_text(arm.entries)}:"
                yield from _indented(arm.body)
        case _:
            yield from _by_fields(statement, otherwise)


def _by_fields(statement: Any, otherwise: str) -> Iterator[str]:
    """Any other statement, a back end's own too: its kind, its fields, and then its bodies."""
    fields = dataclasses.fields(statement) if dataclasses.is_dataclass(statement) else ()
    values = {f.name: getattr(statement, f.name) for f in fields if f.name != "on_failure"}
    bodies = {
        name: value for name, value in values.items() if name in ("body", "then", "otherwise")
    }
    words = [_text(value) for name, value in values.items() if name not in bodies and value]
    yield " ".join([type(statement).__name__.lower(), *words]) + otherwise + ":" * bool(bodies)
    for name, body in bodies.items():
        if name == "otherwise" and body:
            yield "else:"
        yield from _indented(body)


def _text(value: Any) -> str:
    match value:
        case list() | tuple():
            return ", ".join(map(_text, value))
        case ir.Label(name) | ir.Switch(name=name):
            return name
        case ir.Statement():
            return " ".join(_lines(value))
        case Term() if value.op in (ir.VARIABLE, ops.INTEGER, ops.LITERAL):
            return repr(value.data)
        case Term(op=op, args=args, data=data):
            detail = "" if data is None or data == "" else f"[{_text(data)}]"
            return f"{op.name}{detail}({_text(args)})"
    return str(value)
