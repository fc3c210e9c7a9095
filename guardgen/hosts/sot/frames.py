"""A SOT frame as the arguments of a generated function."""

import inspect
import keyword
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from guardgen.guards import Builder
from guardgen.guards.externs import Externs
from guardgen.names import Names


class Signature:
    """A parameter for each local of a code object, one for its globals and one for the frame.

    The locals are passed one by one, since a dict that is new in each call could have no witness.
    """

    def __init__(self, code: CodeType) -> None:
        names = Names(keyword.iskeyword)
        variables = dict.fromkeys([*code.co_varnames, *code.co_cellvars, *code.co_freevars])
        self.locals = {variable: names.fresh(variable) for variable in variables}
        self.globals, self.frame = names.fresh("G"), names.fresh("frame")
        self._function_name = code.co_name
        self._pool = Externs()

    def builder(self, frame: Any) -> Builder:
        """For the guards of one entry. All entries call an object by the same name."""
        values = {name: frame.f_locals.get(variable) for variable, name in self.locals.items()}
        values |= {self.globals: frame.f_globals, self.frame: frame}

        def function() -> None: ...

        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature([inspect.Parameter(name, kind) for name in values])
        vars(function)["__signature__"], function.__name__ = signature, self._function_name
        return Builder(function, tuple(values.values()), pool=self._pool)

    def caller(self, guard: Callable[..., Any], parameters: Iterable[str]) -> Callable[[Any], Any]:
        """A function of a frame, in place of one of these. Raises KeyError for an unassigned cell.

        It is written out, because unpacking the arguments would cost more than checking them.
        """
        reads = {name: f"frame.f_locals[{variable!r}]" for variable, name in self.locals.items()}
        reads |= {self.globals: "frame.f_globals", self.frame: "frame"}
        text = f"lambda frame: guard({', '.join(reads[name] for name in parameters)})"
        call: Callable[[Any], Any] = eval(text, {"guard": guard})
        return call
