"""From the lambda that SOT writes for a cache entry to guards of ours."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

import numpy
import paddle

from guardgen.guards import GuardSet, Trace
from guardgen.guards.clauses import Clause
from guardgen.guards.ordering import grouped
from guardgen.guards.plain import SCALARS, literal_for
from guardgen.hosts.report import Untranslatable
from guardgen.hosts.sot import shortcuts
from guardgen.hosts.sot.arrays import Array
from guardgen.hosts.sot.expressions import NOT_FINITE, Reader, reads_frame
from guardgen.hosts.sot.frames import Signature
from guardgen.names import Names
from guardgen.spec import checks
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

_MOST_UNREAD_KEYS = 64


class Translation(NamedTuple):
    guards: GuardSet
    stricter: GuardSet  # where these miss, SOT's guard may hold although ours does not
    is_laxer: bool = False  # ours may hold although SOT's does not


def translate(guard: Any, frame: Any, signature: Signature) -> Translation:
    """`frame` is the one that the entry was made for, which is how an id leads to its object."""
    body = ast.parse(getattr(guard, "inlined_expr", guard.expr), mode="eval").body
    assert isinstance(body, ast.Lambda)
    is_laxer = not NOT_FINITE.keys().isdisjoint(guard.__code__.co_names)
    if not is_laxer and not guard(frame):
        raise Untranslatable("SOT's own guard does not hold for the call that it was made for")
    with signature.builder(frame) as builder:
        reader = Reader(builder, signature, guard.__globals__)
        _Translator(reader).run(list(_conjuncts(body.body)))
        guards = builder.finish()
    ordered = guards.with_clauses(grouped(sorted(guards.clauses, key=_by_source)))
    return Translation(ordered, guards.with_clauses(tuple(reader.stricter)), is_laxer)


def delegate(guard: Any, frame: Any, signature: Signature) -> Translation:
    """Guards that only call SOT's own."""
    with signature.builder(frame) as builder:
        function = builder.constant(guard, "sot_guard")
        builder.add(Expression.parse(f"{function.source}({signature.frame})"))
        guards = builder.finish()
    return Translation(guards, guards.with_clauses(()))


def _conjuncts(tree: ast.expr) -> Iterator[ast.expr]:
    match tree:
        case ast.BoolOp(ast.And(), parts):
            for part in parts:
                yield from _conjuncts(part)
        case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), test)) | ast.Call(
            ast.Name("bool"), [test]
        ):
            yield from _conjuncts(test)
        case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("bool"), [test])):
            yield from _conjuncts(ast.UnaryOp(ast.Not(), test))
        case _:
            yield tree


class _Translator:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._symbols = Names(lambda name: False)
        self._dicts: list[Trace] = []

    def run(self, tests: list[ast.expr]) -> None:
        """Arrays go first, since any other test may refer to their sizes."""
        reader = self._reader
        for take in (self._take_rank, self._take_field, self._take_check):
            tests = [test for test in tests if not take(test)]
        for test in tests:
            if reads_frame(test) or not reader.constant(test):
                reader.builder.add(reader.trace(test).source)
        with reader.beyond_sot():
            self._guard_key_orders()
        for array in reader.arrays.values():
            with reader.beyond_sot():
                array.guard_class()
            reader.stricter += array.assumptions()
            array.guard_fields()

    def _take_rank(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(
                ast.Call(ast.Name("len"), [ast.Attribute(owner, "shape")]),
                [ast.Eq()],
                [ast.Constant()],
            ):
                trace = self._reader.trace(owner)
                if isinstance(trace.value, paddle.Tensor | numpy.ndarray):
                    self._reader.arrays.setdefault(trace.source, Array(trace, self._symbols))
                    return True
        return False

    def _take_field(self, test: ast.expr) -> bool:
        reader = self._reader
        match test:
            case ast.Compare(size, [ast.Eq()], [ast.Constant()]) if found := reader.axis(size):
                Array.fix_size(*found)
                return True
            case ast.Compare(ast.Call(ast.Attribute(owner, "is_dist")), [ast.Is()]):
                return reader.array(owner) is not None
            case ast.Compare(left, [ast.Eq()]) if tensor := _described_by_dist_info(left):
                if array := reader.array(tensor):  # whose check has the mesh and the placements
                    shard = array.trace.attr("_local_value").call()
                    shard.attr("shape").apply(tuple).guard_equal()
                return array is not None
            case ast.Compare(ast.Attribute(owner, name), [ast.Eq()], [to]) if not reads_frame(to):
                array = reader.array(owner)
                return array is not None and array.fix(name)
        return False

    def _take_check(self, test: ast.expr) -> bool:
        reader = self._reader
        match test:
            case ast.Compare(
                ast.Call(ast.Name("id"), [subject]), [ast.Eq()], [ast.Constant(address)]
            ):
                self._guard_address(subject, address)
            case ast.Compare(ast.Call(ast.Name("len"), [sized]), [ast.Eq()], [ast.Constant()]):
                self._guard_length(reader.trace(sized))
            case ast.Call(ast.Name("isinstance"), [value, kind]) if not reads_frame(kind):
                reader.trace(value).check(checks.IsInstance(reader.operand(kind)))
            case ast.Compare(
                ast.Attribute() | ast.Subscript() | ast.Call() as left, [ast.Eq()], [right]
            ):
                return not reads_frame(right) and self._guard_value(left, reader.constant(right))
            case _:
                return False
        return True

    def _guard_address(self, subject: ast.expr, address: object) -> None:
        match subject:
            case ast.Call(ast.Name("type"), [size]) if self._reader.axis(size):
                found: object = int
            case ast.Call(ast.Name("type"), [value]):
                self._reader.trace(value).guard_type()
                found = type(self._reader.trace(value).value)
            case _:
                self._reader.trace(subject).guard_identity()
                found = self._reader.trace(subject).value
        if id(found) != address:
            raise Untranslatable(f"`{ast.unparse(subject)}` is not the object that SOT saw")

    def _guard_length(self, sized: Trace) -> None:
        with self._reader.beyond_sot():
            layers = shortcuts.sublayers(sized)
        if not layers:
            sized.guard_length()
        if isinstance(sized.value, dict):
            self._dicts.append(sized)

    def _guard_value(self, source: ast.expr, expected: Any) -> bool:
        """False where only the value's own `==` can tell."""
        trace = self._reader.trace(source)
        value = trace.value
        kind: Any = type(expected)
        if kind in SCALARS or issubclass(kind, numpy.number | numpy.bool_):
            if type(value) is not kind or not (value == expected or value != value):
                return False
            with self._reader.beyond_sot():
                trace.guard_type()
                if not literal_for(value) or (kind is float and not value):
                    trace.guard_equal()
            trace.guard_equal()
            return True
        has_no_twins = (
            kind.__eq__ is object.__eq__ or kind is CodeType or issubclass(kind, enum.Enum)
        )
        if has_no_twins and value is expected:
            with self._reader.beyond_sot():
                trace.guard_identity()
        return has_no_twins and value is expected

    def _guard_key_orders(self) -> None:
        """SOT unrolls a loop over a dict, yet guards no order. A loop reads all of the items."""
        for table in self._dicts:
            if len(table.value) <= self._reader.items_read[table.source] + _MOST_UNREAD_KEYS:
                table.guard_keys()


def _described_by_dist_info(tree: ast.expr) -> ast.expr | None:
    """The x of `DistInfo.from_tensor(x).mesh.shape` and its like."""
    match tree:
        case ast.Attribute(ast.Call(ast.Attribute(ast.Name("DistInfo"), "from_tensor"), [tensor])):
            return tensor
        case ast.Attribute(owner):
            return _described_by_dist_info(owner)
    return None


def _by_source(clause: Clause) -> str:
    """SOT's own order varies from run to run, and like entries must have like guards."""
    return clause.source.text if isinstance(clause, Guard) else ""
