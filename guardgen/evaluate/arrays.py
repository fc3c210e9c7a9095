"""The meaning of the array checks."""

from dataclasses import replace
from typing import Any

from guardgen.evaluate.claims import Claim
from guardgen.evaluate.described import Described, Welcome
from guardgen.evaluate.scope import Scope, Subject
from guardgen.evaluate.sizes import match_sizes
from guardgen.libraries import ANY_ARRAY
from guardgen.runtime import distributed
from guardgen.spec import arrays
from guardgen.spec.checks import FlagCheck


def check_array(
    scope: Scope, subject: Subject, check: arrays.ArrayCheck, subclasses: bool
) -> Described:
    """With `subclasses`, a check beside this one decides which of them are welcome."""
    if check.is_distributed:
        return _check_distributed(scope, subject, check, subclasses)
    claim = Claim(subject.source, check)
    welcome = Welcome(check.library, subclasses, check.asks_for_data, check.is_traced)
    array = welcome.admit(scope, subject, claim)
    if isinstance(check, arrays.Torch):
        claim.require(not array.array.is_conj(), "a lazily conjugated or negated view")
    if check.asks_for_unallocated:
        claim.require(not array.field("allocated"), "an allocated one")
    for field in check.each_field():
        with Claim(subject.source, field) as claim:
            _check_field(scope, claim, check, array, field)
    return array


def _check_field(
    scope: Scope, claim: Claim, check: arrays.ArrayCheck, array: Described, field: arrays.Field
) -> None:
    def size_of(item: Any) -> Any:
        claim.require(not isinstance(item, str), item)  # words for a stride that is not whole
        return array.size(item)

    match field:
        case arrays.Dtype(names):
            name = array.dtype_name()
            claim.require(name in names, name)
        case arrays.Shape() | arrays.Strides():
            sizes = array.field(field.key)
            match_sizes(scope, claim, field, sizes if check.key == "array" else (*sizes,), size_of)
        case arrays.Device():
            device = array.device()
            claim.require(f"{device}:".startswith(f"{field}:"), device)
        case arrays.Aligned(multiple):
            offset = array.field(field.key) % multiple
            claim.require(offset == 0, offset)
        case arrays.DispatchKeys(bits):
            actual = array.field(field.key)
            claim.require(actual == bits, actual)
        case arrays.Mesh() | arrays.Placements():
            actual = array.field(field.key)
            claim.require(actual == str(field), actual)
        case arrays.SameAs(key, source):
            other = Subject(source.tree, scope.value(source.tree))
            _compare(claim, key, array, _other(scope, other, check, field))
        case arrays.Disjoint(sources):
            others = (Subject(source.tree, scope.value(source.tree)) for source in sources)
            views = (array.array, *(_other(scope, one, check, field).array for one in others))
            claim.require(Described(check.library, views).field(field.key), "an overlap")
        case arrays.Allocated() | arrays.Traced():
            pass  # these decided which arrays are admitted
        case FlagCheck(expected):
            claim.require(bool(array.field(field.key)) is expected, not expected)
        case _:
            arrays.unhandled(field)


def _other(
    scope: Scope, other: Subject, check: arrays.ArrayCheck, field: arrays.Field
) -> Described:
    """The array that a field is compared with."""
    needs_data = field.key == "device" and "allocated" in check.library.fields
    with Claim(other.source, replace(check, fields=(), at=field.at)) as claim:
        return Welcome(check.library, True, needs_data, check.is_traced).admit(scope, other, claim)


def _compare(claim: Claim, key: str, ours: Described, theirs: Described) -> None:
    def words(array: Described) -> Any:
        if key in ("shape", "strides"):
            return tuple(map(array.size, array.field(key)))
        return array.dtype_name() if key == "dtype" else array.device()

    found = words(ours), words(theirs)
    is_same = found[0] == found[1]
    if key == "dtype" and ours.library is not ANY_ARRAY:  # a name does not say all of a record
        is_same = ours.field(key) == theirs.field(key)
    claim.require(is_same, found)


def _check_distributed(
    scope: Scope, subject: Subject, check: arrays.ArrayCheck, subclasses: bool
) -> Described:
    parts = getattr(distributed, str(check.library.parts))
    local, shape, requires_grad = parts(subject.value, subclasses)
    shard = check_array(scope, Subject(subject.source, local), check.of_the_shard(), False)
    whole = Described(check.library, subject.value)
    for field in check.each_field():
        with Claim(subject.source, field) as claim:
            if isinstance(field, arrays.Shape):
                match_sizes(scope, claim, field, shape, int)
            elif isinstance(field, arrays.RequiresGrad):
                claim.require(requires_grad is field.expected, requires_grad)
            elif isinstance(field, arrays.SameAs):
                their_local, their_shape, _ = parts(scope.value(field.source.tree), True)
                if field.key == "shape":
                    claim.require(shape == their_shape, (shape, their_shape))
                else:
                    other = _other(scope, Subject(field.source.tree, their_local), check, field)
                    _compare(claim, field.key, shard, other)
            else:
                is_of_whole = isinstance(field, arrays.Mesh | arrays.Placements)
                _check_field(scope, claim, check, whole if is_of_whole else shard, field)
    return shard
