"""The ways in which a kernel is called: which arguments go by position, and which by keyword."""

from __future__ import annotations

import inspect
import sys
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from guardgen.guards import GuardSet
from guardgen.guards.externs import Externs
from guardgen.hosts.triton.arguments import (
    Kind,
    builder_for,
    guard_constant,
    guard_globals,
    guard_parameter,
)
from guardgen.hosts.triton.stock import Lookup
from guardgen.hosts.triton.table import OnBuilt, Table

_DEFAULT, _COLLECTED = -1, -2  # as in templates/triton/function.h
_FIRST_MARKER = 1 << 20  # above the ints that Python shares


class Form(NamedTuple):
    """Calls with so many positional arguments and these keywords.

    The guards take the kernel's parameters, then the launch options, then the device. `places`
    says where among the call's values each but the device is. The launcher reads up to `tables`.
    """

    positional: int
    keywords: tuple[str, ...]
    parameters: tuple[str, ...]
    places: bytes
    defaults: tuple[Any, ...]
    tables: list[Table]
    options: tuple[str, ...]
    externs: Externs

    @classmethod
    def of(cls, binder: Any, positional: int, keywords: Sequence[str]) -> Form:
        """Triton's own binder shows where each value goes, by binding markers."""
        markers = [_FIRST_MARKER + place for place in range(positional + len(keywords))]
        by_keyword = dict(zip(keywords, markers[positional:], strict=True))
        parameters, _, options = binder(*markers[:positional], **by_keyword)
        found = {id(marker): place for place, marker in enumerate(markers)}
        collector = inspect.getargs(binder.__code__).varargs
        values = parameters | options
        places = [
            _COLLECTED - (positional - len(value))
            if name == collector
            else found.get(id(value), _DEFAULT)
            for name, value in values.items()
        ]
        return cls(
            positional,
            _interned(keywords),
            _interned(parameters),
            array("h", places).tobytes(),
            tuple(values.values()),
            [],
            tuple(options),
            Externs(),
        )

    def guards(self, kernel: Any, lookup: Lookup) -> tuple[GuardSet, list[Kind]]:
        """That a call of this form gets the key that was looked up, and each parameter's kind."""
        values = lookup.parameters | {name: lookup.given[name] for name in self.options}
        device = "device"
        while device in values:
            device += "_"
        values[device] = lookup.device
        with builder_for(kernel.__name__, values, self.externs) as builder:
            traces = list(builder.arguments.values())
            described = zip(traces, kernel.params, lookup.specialization, strict=False)
            kinds = [guard_parameter(*it, backend=lookup.backend) for it in described]
            kinds += map(guard_constant, traces[len(kinds) :])
            guard_globals(builder, kernel)
            return builder.finish(), kinds

    def table(self, places: tuple[int, ...], on_built: OnBuilt) -> Table:
        packed = array("h", places).tobytes()
        if not (table := next((it for it in self.tables if it.places == packed), None)):
            self.tables.append(table := Table.empty(packed, on_built))
        return table


def _interned(names: Any) -> tuple[str, ...]:
    return tuple(sys.intern(str(name)) for name in names)
