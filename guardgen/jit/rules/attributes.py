"""An instance's own attributes: those that code reads, or all of them."""

from collections.abc import Container, Iterator
from types import MemberDescriptorType
from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.reading import facts
from guardgen.jit.reading.origins import can_be_patched
from guardgen.jit.reading.storage import own_attributes, tables_of
from guardgen.jit.rules.namespaces import guard_matches, slot_of
from guardgen.spec.checks import Contains, NoAttr
from guardgen.spec.expression import Expression

READ_NATIVELY = (
    *("dtype", "_as_parameter_", "_numba_type_"),
    *("__array_interface__", "__array_priority__", "__cuda_array_interface__"),
)
"""What NumPy, ctypes and their like look for in any object, where no watch can see."""


class Attributes:
    """Those in `skip` are left alone. Those in `private` are containers that nothing else has."""

    def __init__(
        self, trace: Trace, skip: Container[str] = (), private: Container[str] = ()
    ) -> None:
        self._trace, self._skip, self._private = trace, skip, private
        self._slots = dict(reversed([*slots_of(type(trace.value))]))
        own = own_attributes(trace.value)
        self._namespace = None if own is None else trace.namespace()
        self._tables = tables_of(trace.value, own or {})
        self._table_traces: dict[str, Trace] = {}
        self._is_whole = False

    def guard_uses(self) -> None:
        trace, deduction = self._trace, self._trace.builder.deduction
        if trace.policy.whole:
            return self.guard_all()
        trace.on(facts.NAME, self._guard_tracked)
        trace.on(facts.PATTERN, self._guard_pattern)
        trace.on(facts.ESCAPED, lambda _: self._guard_mentions())
        if self._namespace:
            own = self._namespace.value
            deduction.on(own, facts.KEY, self._guard_key)
            deduction.on(own, facts.HAS, self._guard_presence)
            for kind in (facts.ESCAPED, facts.LENGTH):
                deduction.on(own, kind, lambda _: self._guard_pattern("*"))
        for path in sorted(trace.builder.options.constant):
            if path.startswith(f"{trace.path}."):
                self._guard_named(trace.builder.options.root_of(path[len(trace.path) + 1 :]))

    def guard_all(self) -> None:
        """Which attributes there are, and the value of each."""
        if self._is_whole:
            return
        self._is_whole = True
        for name, slot in slots_of(type(self._trace.value)):
            if name not in self._skip and (found := self._in_slot(name, slot)):
                found.guard()
        if namespace := self._namespace:
            namespace.builder.settling.check_whole(namespace.value, self._trace.path, True)
            if not namespace.guard_keys():
                return namespace.guard()
            for name in list(namespace.value):
                self._guard_named(name)

    def _guard_mentions(self) -> None:
        """An attribute of its own may also come to hide one of its class's."""
        trace, deduction = self._trace, self._trace.builder.deduction
        classes = [vars(base) for base in type(trace.value).__mro__ if can_be_patched(base)]
        own = [self._namespace.value] if self._namespace else []
        deduction.on_mention([*own, *self._tables.values(), *classes], self._guard_mentioned)
        deduction.on(facts.UNKNOWN, facts.PROBE, self._guard_named)
        if not trace.policy.foreign:
            for name in READ_NATIVELY:
                if name in self._slots or any(name in each for each in own):
                    self._guard_named(name)
            deduction.on(facts.UNKNOWN, facts.PATTERN, self._guard_pattern)

    def _guard_mentioned(self, name: str) -> None:
        is_own = name in self._slots or (self._namespace and name in self._namespace.value)
        if is_own or not name.startswith("__"):  # an operator looks in the class alone
            self._guard_named(name)

    def _guard_pattern(self, pattern: str) -> None:
        deduction = self._trace.builder.deduction
        deduction.note((id(type(self._trace.value)), facts.PATTERN, pattern))
        self._trace.builder.reading.escape(self._trace.value)  # to whichever method is found
        if pattern == "*" or self._slots or self._tables:
            deduction.guess(self.guard_all)
        elif self._namespace:
            for name in guard_matches(self._namespace, pattern):
                self._guard_named(name)

    def _guard_named(self, name: str) -> None:
        if found := self._find(name):
            found.guard()

    def _guard_tracked(self, name: str) -> None:
        if name not in ("__dict__", "__class__") and (found := self._find(name)):
            found.guard_uses()

    def _guard_key(self, key: Any) -> None:
        if type(key) is str:
            self._guard_tracked(key)
        else:
            self._guard_pattern("*")

    def _guard_presence(self, key: Any) -> None:
        assert self._namespace
        if type(key) is not str:
            self._guard_pattern("*")
        elif slot_of(self._namespace, key, f"{self._trace.path}.{key}"):
            self._namespace.check(Contains((Expression.constant(key),)))

    def _find(self, name: str) -> Trace | None:
        """As Python would, with a guard that each place it passes over stays without the name."""
        path, namespace = f"{self._trace.path}.{name}", self._namespace
        if name in self._skip:
            return None
        if name in self._slots:
            return self._in_slot(name, self._slots[name])
        if not namespace:
            return None
        if name in namespace.value:
            found = slot_of(namespace, name, path)
            is_private = found and name in self._private
            return found.under(found.policy.but(private=True)) if found and is_private else found
        found = slot_of(namespace, name, path)
        if self._tables and not any(name in vars(base) for base in type(self._trace.value).__mro__):
            for table, items in self._tables.items():
                found = slot_of(self._table(table), name, path)
                if name in items:
                    break
        return found

    def _table(self, name: str) -> Trace:
        assert self._namespace
        if name not in self._table_traces:
            self._table_traces[name] = self._namespace.item(name)
        return self._table_traces[name]

    def _in_slot(self, name: str, slot: Any) -> Trace | None:
        trace, path = self._trace, f"{self._trace.path}.{name}"
        if not trace.builder.settling.is_state(trace.value, name, path, trace.policy):
            return None
        try:
            slot.__get__(trace.value)
        except AttributeError:
            trace.check(NoAttr((name,)))
            return None
        is_hidden = getattr(type(trace.value), name, None) is not slot
        return (trace.apply(slot.__get__) if is_hidden else trace.attr(name)).at(path)


def guard_attributes(trace: Trace, skip: Container[str] = ()) -> None:
    """Which attributes the instance itself has, and the value of each but those in `skip`."""
    Attributes(trace, skip).guard_all()


def slots_of(kind: type) -> Iterator[tuple[str, Any]]:
    for base in kind.__mro__:
        for name, member in vars(base).items() if "__slots__" in vars(base) else ():
            if type(member) is MemberDescriptorType and member.__objclass__ is base:
                yield name, member
