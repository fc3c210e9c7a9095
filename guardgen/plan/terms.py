"""Terms: the values and tests that checks break down into.

Terms are interned, so two that mean the same are one object. That is how reads come to be shared.
"""

from __future__ import annotations

import enum
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


class Kind(enum.Enum):
    """What a term evaluates to. In Python these are all objects; C keeps them apart."""

    OBJECT = enum.auto()
    INT = enum.auto()  # an exact int that fits 64 bits
    BOOL = enum.auto()
    NUMBER = enum.auto()  # an operator's result in C: a machine integer if it fits, or an object
    TENSOR = enum.auto()  # a tensor's traits in C


@dataclass(frozen=True, eq=False)
class Op:
    """An operation. Each back end spells it with the template macro of the same name."""

    name: str
    kind: Kind
    raises: bool = False
    runs_python: bool = False
    once: bool = False  # evaluated at most once in a call, even if it fails
    named: bool = False  # worth a variable when it is used twice
    rereads: bool = False  # a spelling may mention the first argument twice
    keeps_ints: bool = False  # C need not box its arguments
    is_array_field: bool = False  # it reads what an array stores

    def __call__(self, *args: Term, data: Any = None, kind: Kind | None = None) -> Term:
        key = (self, args, data) if kind in (None, self.kind) else (self, args, data, kind)
        terms = _table.terms
        return terms.get(key) or terms.setdefault(key, Term(self, args, data, kind or self.kind))


class Term:
    """An operation, its arguments in the order they are evaluated, and its constant part."""

    __slots__ = ("args", "data", "kind", "op")

    def __init__(self, op: Op, args: tuple[Term, ...], data: Any, kind: Kind) -> None:
        self.op, self.args, self.data, self.kind = op, args, data, kind

    def with_args(self, args: Iterable[Term]) -> Term:
        args = tuple(args)
        return self if args == self.args else self.op(*args, data=self.data, kind=self.kind)

    def rewritten(self, rule: Callable[[Term], Term]) -> Term:
        """Apply a rule to every subterm, innermost first."""
        return rule(self.with_args([arg.rewritten(rule) for arg in self.args]))

    def replaced(self, old: Term, new: Term) -> Term:
        return new if self is old else self.with_args([a.replaced(old, new) for a in self.args])

    def walk(self) -> Iterator[Term]:
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending += reversed(term.args)

    def __repr__(self) -> str:
        parts = [*map(repr, self.args), *([] if self.data is None else [repr(self.data)])]
        return f"{self.op.name}({', '.join(parts)})"


_lasting: dict[Any, Term] = {}


class _Table(threading.local):
    """The terms of the module that this thread is generating. A hole means nothing in another."""

    def __init__(self) -> None:
        self.terms: dict[Any, Term] = dict(_lasting)
        self._depth = 0

    @contextmanager
    def in_use(self) -> Iterator[None]:
        if not self._depth:
            self.terms = dict(_lasting)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                self.terms = dict(_lasting)


_table = _Table()

interning = _table.in_use
"""Terms are only the same object within one `with interning():`."""


def lasting(term: Term) -> Term:
    """Keep a module's constant term for good."""
    _lasting[term.op, term.args, term.data] = term
    return term


def keyed(op: Op, data: Any, identity: Any) -> Term:
    """A leaf whose data `==` cannot tell apart from other data, as it cannot 1 from 1.0."""
    return _table.terms.setdefault((op, identity), Term(op, (), data, op.kind))
