"""Ask an array what its library's description says to ask."""

import operator
import sys
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from guardgen.evaluate.claims import Claim
from guardgen.evaluate.scope import Scope, Subject
from guardgen.libraries import ANY_ARRAY
from guardgen.libraries.library import Library
from guardgen.libraries.torch import TORCH
from guardgen.runtime.tensors import StoredTensor, is_stand_in, reporter, tensor_flaw


@cache
def _function(library: Library, parameter: str, expression: str) -> Callable[[Any], Any]:
    names = {library.key: sys.modules.get(library.key), **library.functions}
    function: Callable[[Any], Any] = eval(f"lambda {parameter}: {expression}", names)
    return function


@cache
def _plain_types(library: Library) -> tuple[type, ...]:
    names = {"module": sys.modules[library.key]}
    return tuple(eval(f"module.{path}", names) for path in library.plain_types.values())


def is_of(library: Library, kind: type) -> bool:
    """Whether the class is one of the library's arrays. The library is not imported to see."""
    return sys.modules.get(library.key) is not None and issubclass(kind, _plain_types(library)[0])


class Described(NamedTuple):
    library: Library
    array: Any  # which no subclass can answer for

    def ask(self, expression: str) -> Any:
        return _function(self.library, "array", expression)(self.array)

    def field(self, key: str) -> Any:
        return self.ask(self.library.fields[key])

    def dtype_name(self) -> str:
        name: str = _function(self.library, "dtype", self.library.dtype_name)(self.field("dtype"))
        return name

    def device(self) -> str:
        """In a spec's words."""
        theirs, colon, index = self.field("device").partition(":")
        ours = {spelling: kind for kind, spelling in self.library.device_spellings.items()}
        return f"{ours.get(theirs, theirs)}{colon}{index}"

    def size(self, item: Any) -> Any:
        """An item of the shape as a number. A library's own may be symbolic, and stays so."""
        return operator.index(item) if self.library is ANY_ARRAY else item


class Welcome(NamedTuple):
    """Which of a library's arrays a check admits."""

    library: Library
    subclasses: bool
    needs_data: bool
    is_traced: bool

    def admit(self, scope: Scope, subject: Subject, claim: Claim) -> Described:
        library, value, kind = self.library, subject.value, type(subject.value)
        if library is ANY_ARRAY:
            found = {name: scope.attribute(subject, name) for name in ("shape", "dtype")}
            return Described(library, SimpleNamespace(**found))
        claim.require(is_of(library, kind), kind)
        flaw = tensor_flaw(value, self.needs_data) if library is TORCH else None
        if flaw and is_stand_in(value):
            claim.require(self.is_traced, flaw)
            return self._stand_in(value, claim)
        claim.require(self.subclasses or any(kind is t for t in _plain_types(library)), kind)
        if library is TORCH:
            claim.require(not flaw, flaw)
            return Described(library, StoredTensor(value))  # which no function mode answers for
        array = Described(library, Described(library, value).ask(library.view))
        for words, is_flawed in library.flaws.items():
            claim.require(not array.ask(is_flawed), words)
        if self.needs_data and "allocated" in library.fields:
            words = "an unallocated tensor (ask with `allocated: false`)"
            claim.require(array.field("allocated"), words)
        return array

    def _stand_in(self, tensor: Any, claim: Claim) -> Described:
        found = reporter(sys.modules["torch"])(tensor, self.subclasses, self.needs_data)
        claim.require(found is tensor, "the stand-in of a sparse, nested, negated or meta tensor")
        return Described(TORCH, tensor)
