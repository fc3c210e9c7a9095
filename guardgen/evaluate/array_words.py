"""What an array check expected, and what it found."""

from typing import Any

from guardgen.evaluate.described import is_of
from guardgen.evaluate.display import show, type_name
from guardgen.spec import arrays
from guardgen.spec.checks import Check, FlagCheck

Worded = arrays.ArrayCheck | arrays.Field


def expected(check: Worded) -> str:
    match check:
        case arrays.ArrayCheck() if check.is_distributed:
            return "a distributed tensor"
        case arrays.ArrayCheck() if check.asks_for_unallocated:
            return "an unallocated tensor"
        case arrays.ArrayCheck():
            return check.library.noun
        case arrays.Dtype(names):
            return f"dtype {' or '.join(names)}"
        case arrays.Shape(sizes) | arrays.Strides(sizes):
            return f"{check.key} [{', '.join(size.text for size in sizes)}]"
        case FlagCheck():
            return f"{check.key}={check.expected}"
        case arrays.Device() | arrays.Mesh() | arrays.Placements():
            return f"{check.key} {check}"
        case arrays.Aligned(multiple):
            return f"data at a multiple of {multiple} bytes"
        case arrays.DispatchKeys(bits):
            return f"dispatch keys {bits:#x}"
        case arrays.Disjoint(sources):
            return f"no overlap in memory among it and {', '.join(map(str, sources))}"
        case arrays.SameAs(key, source):
            return f"the {key} of {source}"
        case _:
            arrays.unhandled(check)


def found(check: Check, actual: Any) -> str:
    """`actual` is what the evaluator saw, which may already be words."""
    match check:
        case arrays.ArrayCheck(library=library) if isinstance(actual, type):
            if is_of(library, actual):
                return f"the subclass {type_name(actual)} (add `type` or `isinstance` to admit it)"
            return type_name(actual)
        case _ if isinstance(actual, str):
            return actual
        case arrays.SameAs(_, source):
            return f"{actual[0]} where {source} has {actual[1]}"
        case arrays.Strides():
            return f"an array of rank {len(actual)}"
        case FlagCheck():
            return f"{check.key}={actual}"
        case arrays.Aligned():
            return f"data {actual} bytes past one"
        case arrays.DispatchKeys():
            return f"dispatch keys {actual:#x}"
    return show(actual)
