"""What is known at a point on the path to an entry, because every step before it held."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from guardgen.plan import ops
from guardgen.plan.terms import Kind, Term
from guardgen.scoped_dict import ScopedDict
from guardgen.spec.holes import kind_of

_TRUE, _FALSE = frozenset({True}), frozenset({False})
_NUMBERS = frozenset({"int", "bool", "float"})
_SIZED = frozenset({"str", "bytes", "tuple", "list", "dict", "set", "frozenset"})
_UNBOUNDED = frozenset({"**", "<<"})  # moved ahead of the test that bounds them, these could hang


class KnownArray(NamedTuple):
    """A value that has been admitted as an array of a library."""

    library: str
    view: Term  # what its fields are read from
    is_plain: bool  # no subclass
    is_traced: bool  # perhaps a stand-in


class Facts:
    def __init__(self) -> None:
        # The values that a subject or a test may still have. A term in a tuple has been read.
        self._values: ScopedDict[Term | tuple[Term], frozenset[Any]] = ScopedDict()
        self._arrays: ScopedDict[Term, KnownArray] = ScopedDict()

    @contextmanager
    def scope(self) -> Iterator[None]:
        with self._values.scope(), self._arrays.scope():
            yield

    @property
    def knows_arrays(self) -> bool:
        return bool(self._arrays)

    def learn_array(self, value: Term, array: KnownArray) -> None:
        if array.is_plain or value not in self._arrays:
            self._arrays.put(value, array)

    def array(self, value: Term) -> KnownArray | None:
        return self._arrays.get(value)

    def rank_of(self, array: KnownArray) -> int | None:
        ranks = self._values.get(ops.RANK(array.view, data=array.library), ())
        return next(iter(ranks)) if len(ranks) == 1 else None

    def dtypes_of(self, value: Term) -> frozenset[str]:
        """The names that an array's dtype is known to be among, or none."""
        array = self._arrays.get(value)
        subject = array and ops.DTYPE(array.view, data=array.library)
        return self._values.get(subject, frozenset()) if subject else frozenset()

    def learn(self, test: Term) -> None:
        if test.op is ops.NOT:
            self._values.put(test.args[0], _FALSE)
        elif test.op is ops.AMONG:
            subject, allowed = test.args[0], frozenset(test.data)
            self._values.put(subject, allowed & self._values.get(subject, allowed))
        elif test.op is ops.READ:
            self._values.put((test.args[0],), _TRUE)
        else:
            self._values.put(test, _TRUE)

    def verdict(self, test: Term) -> bool | None:
        """Whether the test holds, if that is already known."""
        if test in self._values:
            return self._values[test] == _TRUE
        if test.op is ops.NOT:
            verdict = self.verdict(test.args[0])
            return None if verdict is None else not verdict
        if test.op is ops.AMONG and (possible := self._possible(test.args[0])):
            if possible.isdisjoint(test.data):
                return False
            return possible.issubset(test.data) or None
        if test.op is ops.IS_ITERATOR and self.type_of(test.args[0]):
            return False
        if test.op is ops.READ:
            return self.has_read(test.args[0]) or None
        return True if test is ops.ALWAYS else False if test is ops.NEVER else None

    def _possible(self, subject: Term) -> frozenset[Any] | None:
        if subject.op is ops.TYPE_OF:
            (value,) = subject.args
            if value.kind is not Kind.OBJECT and self.has_read(value):
                return frozenset({self.type_of(value)})
        return self._values.get(subject)

    def has_read(self, value: Term) -> bool:
        return (value,) in self._values or not (value.args or value.op.raises)

    def type_of(self, value: Term) -> str | None:
        """The name of the value's exact type, if it is known."""
        if value.kind is not Kind.OBJECT:
            return "int" if value.kind is Kind.INT else "bool"
        if value.op is ops.LITERAL:
            return kind_of(value.data).__name__
        names = self._values.get(ops.TYPE_OF(value), ())
        return next(iter(names)) if len(names) == 1 else None

    def is_pure(self, term: Term) -> bool:
        """Whether evaluating the term here runs no user code."""
        if self.has_read(term):
            return True
        if term.op.runs_python and not self._stays_in_builtins(term):
            return False
        return all(map(self.is_pure, term.args))

    def _stays_in_builtins(self, term: Term) -> bool:
        if term.op is ops.LEN:
            return term.args[0].op is ops.STORED or self.type_of(term.args[0]) in _SIZED
        if term.op is ops.ITEM:  # not for a dict, which may run a colliding key's __eq__
            container, key = term.args
            is_listed = container.op is ops.STORED or self.type_of(container) in ("tuple", "list")
            return is_listed and key.op is ops.INTEGER
        if term.op is ops.TRUTH:
            return self._is_number(term.args[0]) or self.type_of(term.args[0]) in _SIZED
        return self._is_arithmetic(term)

    def _is_arithmetic(self, term: Term) -> bool:
        is_operator = term.op in (ops.UNARY, ops.BINARY, ops.COMPARE)
        return is_operator and term.data not in _UNBOUNDED and all(map(self._is_number, term.args))

    def _is_number(self, term: Term) -> bool:
        return self.type_of(term) in _NUMBERS or self._is_arithmetic(term)
