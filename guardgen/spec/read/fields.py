"""Read the array fields whose meaning depends on the library."""

from __future__ import annotations

import re
from typing import Any

from guardgen.spec.read.expressions import read_unresolved
from guardgen.spec.read.reader import Refusal, mismatch, one_or_more, quote, suggest, text_of
from guardgen.spec.read.scope import Scope
from guardgen.spec.read.values import Sequence, Value
from guardgen.spec.vocabulary import DEVICES, DTYPES, PLACEMENTS, Vocabulary

_DEVICE = re.compile(r"([^\W\d]+)(?::([0-9]{1,3}))?")
_MOST_MESH_AXES = 16


def read_dtypes(value: Value, scope: Scope, library: str) -> tuple[str, ...]:
    items = one_or_more(value, "dtype names")
    if not items:
        raise Refusal("no array has one of no dtypes", "name one, or leave `dtype` out for any")
    return scope.reader.each(_dtype, items, library)


def _dtype(value: Value, library: str) -> str:
    name = text_of(value, "a dtype name", "write the name alone, as in `float32`")
    last_part = name.rpartition(".")[2]
    if "," in name:
        raise mismatch(value, "a dtype name", f"list several as [{name}]")
    if library not in DTYPES:
        if last_part != name:
            message = f"only the last dotted part of a dtype is compared, not {quote(name)}"
            raise Refusal(message, f"write `{last_part}`")
    elif name not in DTYPES[library]:
        hint = _spelling(last_part.lstrip("<=|"), DTYPES[library])
        raise Refusal(f"{quote(name)} is not {library}'s name for a dtype", hint)
    return name


def read_device(value: Value, library: str) -> tuple[str, int | None]:
    hint = "write `cpu`, `cuda:0`, or `cuda` for any index"
    found = _DEVICE.fullmatch(text_of(value, "a device", hint))
    if not found:
        raise mismatch(value, "a device", hint)
    kind, index = found.groups()
    if kind not in DEVICES[library]:
        raise Refusal(f"{library} has no device {quote(kind)}", _spelling(kind, DEVICES[library]))
    if index and kind in ("cpu", "meta"):
        raise Refusal(f"the device `{kind}` has no index", f"write `{kind}`")
    return kind, int(index) if index else None


def read_positive(value: Value, scope: Scope, hint: str) -> int:
    expected = "a positive int below 2**63"
    number = read_unresolved(value, scope, expected)[0].literal
    if type(number) is not int or not 0 < number < 2**63:
        raise mismatch(value, expected, hint)
    return number


def read_mesh(value: Value, scope: Scope) -> tuple[Any, ...]:
    hint = "list the ranks in the mesh's shape, as in [0, 1] or [[0, 1], [2, 3]]"
    if not isinstance(value, Sequence):
        raise mismatch(value, "a list of ranks", hint)
    seen: set[int] = set()

    def read(part: Value, depth: int) -> tuple[Any, tuple[int, ...]]:
        """The ranks, and their shape."""
        if not isinstance(part, Sequence) or depth == _MOST_MESH_AXES:
            rank = read_unresolved(part, scope, "a rank")[0].literal
            if type(rank) is not int or rank < 0 or rank in seen:
                raise mismatch(part, "a rank that the mesh does not have yet", hint)
            seen.add(rank)
            return rank, ()
        rows = [read(item, depth + 1) for item in part.items]
        if len({shape for _, shape in rows}) != 1:
            raise Refusal("a mesh has rows of one length, and at least one rank", hint)
        return tuple(ranks for ranks, _ in rows), (len(rows), *rows[0][1])

    return tuple(read(value, 0)[0])


def read_placements(value: Value, scope: Scope) -> tuple[str, ...]:
    items = one_or_more(value, "placements")
    if not items:
        raise Refusal(
            "a mesh has at least one axis", "write a placement for each, as in [shard(0)]"
        )
    return scope.reader.each(_placement, items)


def _placement(value: Value) -> str:
    name = text_of(value, "a placement", "write `replicate`, `shard(0)` or `partial(sum)`")
    if name not in PLACEMENTS:
        raise Refusal(f"{quote(name)} is not a placement", _spelling(name.lower(), PLACEMENTS))
    return name


def _spelling(name: str, vocabulary: Vocabulary) -> str:
    canonical = name if name in vocabulary else vocabulary.aliases.get(name.lower())
    return f"write `{canonical}`" if canonical else suggest(name, vocabulary.names)
