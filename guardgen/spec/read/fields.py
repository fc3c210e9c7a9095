"""Read the fields of an array check."""

from __future__ import annotations

import ast
import re
from typing import Any

from guardgen.libraries import ANY_ARRAY
from guardgen.libraries.library import Library
from guardgen.libraries.vocabulary import PLACEMENTS, Vocabulary
from guardgen.spec import arrays
from guardgen.spec.checks import Check, FlagCheck, SizesCheck
from guardgen.spec.expression import Expression
from guardgen.spec.read.expressions import read_listed, read_source, read_unresolved
from guardgen.spec.read.reader import Refusal, mismatch, one_or_more, quote, suggest, text_of
from guardgen.spec.read.scalars import read_flag
from guardgen.spec.read.scope import PARAMETER, Scope
from guardgen.spec.read.sizes import read_sizes
from guardgen.spec.read.values import Scalar, Sequence, Value

_DEVICE = re.compile(r"([^\W\d]+)(?::([0-9]{1,3}))?")
_MOST_MESH_AXES = 16


def read_field(value: Value, kind: type[Check], scope: Scope, library: Library) -> Check:
    if kind in arrays.COMPARABLE and (source := _other_array(value, kind.key, scope)):
        return arrays.SameAs(kind.key, _of_library(source, scope, library))
    if issubclass(kind, FlagCheck):
        return kind(read_flag(value))
    if issubclass(kind, SizesCheck):
        return kind(read_sizes(value, scope, kind))
    match kind:
        case arrays.Dtype:
            return arrays.Dtype(_dtypes(value, scope, library))
        case arrays.Device:
            return arrays.Device(*_device(value, scope, library))
        case arrays.Aligned:
            hint = "write the number of bytes, as in `aligned: 16`"
            return arrays.Aligned(_positive(value, scope, hint))
        case arrays.DispatchKeys:
            hint = "write the value of `torch._C._dispatch_keys(tensor).raw_repr()`"
            return arrays.DispatchKeys(_positive(value, scope, hint))
        case arrays.Disjoint:
            sources = (_of_library(source, scope, library) for source in _sources(value, scope))
            return arrays.Disjoint(tuple(sources))
        case arrays.Mesh:
            return arrays.Mesh(_mesh(value, scope))
        case arrays.Placements:
            return arrays.Placements(_placements(value, scope))
    raise NotImplementedError(f"the array field `{kind.key}` cannot be read")


def note_library(source: Expression, checks: tuple[Check, ...], scope: Scope) -> None:
    for check in checks:
        if isinstance(check, arrays.ArrayCheck) and check.library is not ANY_ARRAY:
            scope.libraries.put(source.text, check.key)


def _of_library(source: Expression, scope: Scope, library: Library) -> Expression:
    theirs = scope.libraries.get(source.text, library.key)
    if theirs != library.key and library is not ANY_ARRAY:
        message = f"`{library.key}` cannot compare with {quote(source.text)}, which is `{theirs}`"
        raise Refusal(message, "give both the same symbols, or the same name of a dtype or device")
    return source


def _other_array(value: Value, key: str, scope: Scope) -> Expression | None:
    """`q`, if the field is given as `q.<key>`."""
    if not isinstance(value, Scalar) or not value.text.rstrip().endswith(f".{key}"):
        return None
    tree = read_unresolved(value, scope, "a source")[0].tree
    if not isinstance(tree, ast.Attribute):
        return None
    return Expression.from_tree(tree.value, read_source(value, scope).at)


def _about_other_array(text: str, key: str, scope: Scope) -> str | None:
    """The hint for a name that is refused, if it seems to be about another argument."""
    name = re.split(r"\W", text)[0]
    if scope.kind(name) != PARAMETER:
        return None
    return f"write `{key}: {name}.{key}`, on its own, for the same as that array's"


def _sources(value: Value, scope: Scope) -> tuple[Expression, ...]:
    if not (items := one_or_more(value, "sources")):
        raise Refusal("there are no sources to keep clear of", "name one, or leave `disjoint` out")
    return scope.reader.each(read_listed, items, scope, "a source")


def _dtypes(value: Value, scope: Scope, library: Library) -> tuple[str, ...]:
    items = one_or_more(value, "dtype names")
    if not items:
        raise Refusal("no array has one of no dtypes", "name one, or leave `dtype` out for any")
    return scope.reader.each(_dtype, items, scope, library)


def _dtype(value: Value, scope: Scope, library: Library) -> str:
    name = text_of(value, "a dtype name", "write the name alone, as in `float32`")
    last_part = name.rpartition(".")[2]
    if "," in name:
        raise mismatch(value, "a dtype name", f"list several as [{name}]")
    other = _about_other_array(name, "dtype", scope)
    if not library.dtypes:
        if last_part != name:
            message = f"only the last dotted part of a dtype is compared, not {quote(name)}"
            raise Refusal(message, other or f"write `{last_part}`")
    elif name not in library.dtypes:
        hint = other or _spelling(last_part.lstrip("<=|"), library.dtypes)
        raise Refusal(f"{quote(name)} is not {library.key}'s name for a dtype", hint)
    return name


def _device(value: Value, scope: Scope, library: Library) -> tuple[str, int | None]:
    hint = "write `cpu`, `cuda:0`, or `cuda` for any index"
    text = text_of(value, "a device", hint)
    other = _about_other_array(text, "device", scope)
    if not (found := _DEVICE.fullmatch(text)):
        raise mismatch(value, "a device", other or hint)
    kind, index = found.groups()
    if kind not in library.devices:
        hint = other or _spelling(kind, library.devices)
        raise Refusal(f"{library.key} has no device {quote(kind)}", hint)
    if index and kind in ("cpu", "meta"):
        raise Refusal(f"the device `{kind}` has no index", f"write `{kind}`")
    return kind, int(index) if index else None


def _positive(value: Value, scope: Scope, hint: str) -> int:
    expected = "a positive int below 2**63"
    number = read_unresolved(value, scope, expected)[0].literal
    if type(number) is not int or not 0 < number < 2**63:
        raise mismatch(value, expected, hint)
    return number


def _mesh(value: Value, scope: Scope) -> tuple[Any, ...]:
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


def _placements(value: Value, scope: Scope) -> tuple[str, ...]:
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
