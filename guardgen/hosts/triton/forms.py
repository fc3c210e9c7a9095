"""The ways in which a kernel is called: which arguments go by position, and which by keyword."""

from __future__ import annotations

import inspect
import sys
from array import array
from collections.abc import Sequence
from types import CellType
from typing import Any, NamedTuple

from guardgen.guards import Builder, GuardSet
from guardgen.guards.externs import Externs
from guardgen.hosts.triton.arguments import guard_constant, guard_globals, guard_parameter
from guardgen.hosts.triton.stock import Lookup

_DEFAULT, _COLLECTED = -1, -2  # as in templates/triton/function.h
_FIRST_MARKER = 1 << 20  # above the ints that Python shares


class Form(NamedTuple):
    """Calls with so many positional arguments and these keywords. The launcher reads it.

    The guards take the kernel's parameters, then the launch options, then the device. `places`
    says where among the call's values each but the device is.
    """

    positional: int
    keywords: tuple[str, ...]
    parameters: tuple[str, ...]
    places: bytes
    defaults: tuple[Any, ...]
    front: CellType  # what gives the variant for those arguments, or None
    options: tuple[str, ...]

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
            CellType(),
            tuple(options),
        )

    def guards(self, kernel: Any, lookup: Lookup, pool: Externs) -> GuardSet:
        """That a call of this form gets the same key as the one that was looked up."""
        names = [*self.parameters, *self.options, "device"]
        while names[-1] in names[:-1]:
            names[-1] += "_"
        values = (*lookup.parameters.values(), *map(lookup.given.get, self.options), lookup.device)
        with Builder(_function(kernel.__name__, names), values, pool=pool) as builder:
            traces = list(builder.arguments.values())
            described = zip(traces, kernel.params, lookup.specialization, strict=False)
            for trace, parameter, specialization in described:
                guard_parameter(trace, parameter, specialization, lookup.backend)
            for trace in traces[len(self.parameters) :]:
                guard_constant(trace)
            guard_globals(builder, kernel)
            return builder.finish()


def _interned(names: Any) -> tuple[str, ...]:
    return tuple(sys.intern(str(name)) for name in names)


def _function(name: str, parameters: Sequence[str]) -> Any:
    """Something with this name and signature, for the guards to be named after."""
    function: Any = lambda: None  # noqa: E731
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    function.__signature__ = inspect.Signature([inspect.Parameter(p, kind) for p in parameters])
    function.__name__ = name
    return function
