"""What there is to say about an array library."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from guardgen.libraries.vocabulary import Vocabulary
from guardgen.runtime import layouts


class Native(NamedTuple):
    """For a library whose arrays C reads from memory."""

    files: tuple[str, ...]  # in templates/c
    dtypes: frozenset[str]  # those that the files have a code for; others go by their names
    devices: frozenset[str]  # likewise


@dataclass(frozen=True, eq=False)
class Library:
    """One library. The reader, the schema, the evaluator and both back ends all work from this.

    An *expression* here is one that a spec could have. It may use `array`, the library's module,
    the builtins and the `helpers`. A *path* leads from the module, and is followed once, on import.
    """

    key: str
    """The check's key in a spec, and the name of the library's module."""

    noun: str
    """What messages call one of its arrays."""

    plain_types: Mapping[str, str]
    """The paths of the classes that need no `type` or `isinstance`, by name. The base is first."""

    reads: Mapping[str, str]
    """The fields that it has, each with the expression for what an array has there.

    That is a dtype object, a sequence of ints, a bool, the address for `aligned`, and for `device`,
    `mesh` and `placements` the text that a spec would have. Strides are in elements. For
    `disjoint`, `array` is a tuple of arrays.
    """

    dtypes: Vocabulary | None
    """None lets a spec name any."""

    devices: Vocabulary = field(default_factory=lambda: Vocabulary(()))

    flaws: Mapping[str, str] = field(default_factory=dict)
    """Words for an array that is always a miss, with the expression that is true of one."""

    view: str = "array"
    """For an array of a subclass, the expression for what `reads` are given in its place."""

    parts: str | None = None
    """The helper that takes a distributed array apart, if there are such."""

    dtype_name: str = 'str(dtype).rpartition(".")[2]'
    """The expression for a spec's name of `dtype`."""

    dtype_paths: Mapping[str, str] = field(default_factory=dict)
    """Dtype objects by name. Comparing with one is quicker than making a name."""

    device_spellings: Mapping[str, str] = field(default_factory=dict)
    """Where `reads` has another word for a kind of device than a spec has."""

    helpers: tuple[Callable[..., Any], ...] = ()
    """The functions of guardgen.runtime that the expressions call."""

    native: Native | None = None

    @cached_property
    def fields(self) -> Mapping[str, str]:
        """`reads`, and the layouts that follow from a shape and strides."""
        if "strides" not in self.reads:
            return self.reads
        both = f"{self.reads['shape']}, {self.reads['strides']}"
        derived = {key: f"{test.__name__}({both})" for key, test in _LAYOUTS.items()}
        return {**derived, **self.reads}

    @cached_property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        return {helper.__name__: helper for helper in (*self.helpers, *_LAYOUTS.values())}


_LAYOUTS = {
    "contiguous": layouts.is_row_major,
    "fortran": layouts.is_fortran,
    "channels_last": layouts.is_channels_last,
}
