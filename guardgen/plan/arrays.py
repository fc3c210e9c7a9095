"""The steps of the array checks."""

from guardgen.libraries import ANY_ARRAY
from guardgen.libraries.library import Library
from guardgen.libraries.torch import TORCH
from guardgen.plan import described, native, ops
from guardgen.plan.equality import one_of
from guardgen.plan.facts import KnownArray
from guardgen.plan.ops import Aspect, Welcome
from guardgen.plan.path import Path
from guardgen.plan.sizes import require_listed_sizes
from guardgen.plan.terms import Term
from guardgen.spec import arrays
from guardgen.spec.checks import FlagCheck
from guardgen.spec.holes import Hole


def require_array(path: Path, value: Term, check: arrays.ArrayCheck, subclasses: bool) -> Term:
    """Gives what the fields are read from."""
    if check.is_distributed:
        return _require_distributed(path, value, check, subclasses)
    library = check.library
    welcome = Welcome(library.key, subclasses, check.asks_for_data)
    array = _admit(path, value, library, welcome, check.is_traced)
    if library is TORCH and _may_be_complex(path, check):
        path.require(ops.NOT(ops.CONJUGATED(array, data=library.key)))
    if check.asks_for_unallocated:
        described.require_flag(path, _is_allocated(library, array), False)
    for field in check.each_field():
        _require_field(path, array, check, field)
    return array


def _admit(path: Path, value: Term, library: Library, welcome: Welcome, is_traced: bool) -> Term:
    """Require an array of the library without a flaw. Gives what no subclass can answer for."""
    key, array = library.key, value
    if library is ANY_ARRAY:
        for name in ("shape", "dtype"):
            path.read(path.translator.attr(value, name))
        return value
    if welcome.subclasses or is_traced:
        path.require(ops.IS_ARRAY(value, data=key), grounds=value)
    else:
        path.require(ops.is_type(value, key))
    if is_traced:
        array = path.read(ops.REPORTED(value, data=welcome))
        path.require(ops.ADMITTED(array, data=welcome), grounds=array)
    elif welcome.subclasses and library.view != "array":
        view = described.described(library, library.view, array=value)
        array = path.read(ops.PLAIN(value, data=key) if library.native else view)
    if library is TORCH:
        if not is_traced:
            path.require(ops.DENSE(array, data=not welcome.needs_data), grounds=array)
    elif library.native and library.flaws:
        path.require(ops.STRIDED(array, data=key), grounds=array)
    else:
        for flaw in library.flaws.values():
            described.require_flag(path, described.described(library, flaw, array=array), False)
    if welcome.needs_data and "allocated" in library.fields:
        path.require(ops.truth(_is_allocated(library, array)), grounds=array)
    path.facts.learn_array(value, KnownArray(key, array, not welcome.subclasses, is_traced))
    return array


def _is_allocated(library: Library, array: Term) -> Term:
    if library.native:
        return ops.ALLOCATED(array, data=library.key)
    return described.field_of(library, array, "allocated")


def _may_be_complex(path: Path, check: arrays.ArrayCheck) -> bool:
    """Only a complex tensor is ever conjugated."""
    names = native.dtype_names(check)
    for field in check.fields:
        if isinstance(field, arrays.SameAs) and field.key == "dtype":
            names += path.facts.dtypes_of(path.translator.value(field.source.tree))
    return not names or any(type(name) is str and "complex" in name for name in names)


def _have_codes(library: Library, dtypes: tuple[str, ...]) -> bool:
    """A hole is only ever left for a code, and never for a complex dtype's."""
    known = library.native.dtypes if library.native else ()
    return all(isinstance(name, Hole) or name in known for name in dtypes)


def _require_field(path: Path, array: Term, check: arrays.ArrayCheck, field: arrays.Field) -> None:
    library, key = check.library, check.key
    path.claim = field
    match field:
        case arrays.Dtype(names) if _have_codes(library, names):
            path.require(ops.among(ops.DTYPE(array, data=key), names))
        case arrays.Dtype(names):
            described.require_dtype(path, library, _field(path, library, array, "dtype"), names)
        case arrays.Shape() | arrays.Strides() if library.native:
            native.require_sizes(path, array, check, field)
        case arrays.Shape() | arrays.Strides():
            require_listed_sizes(path, path.read(_field(path, library, array, field.key)), field)
        case arrays.Device() if library.native and field.kind in library.native.devices:
            native.require_device(path, library, array, field)
        case arrays.Device():
            described.require_device(path, library, _field(path, library, array, "device"), field)
        case arrays.Aligned(multiple):
            address = path.read(_field(path, library, array, field.key))
            offset = ops.binary("%", address, ops.literal(multiple))
            path.require(ops.equates(offset, ops.literal(0)))
        case arrays.DispatchKeys(bits):
            path.require(ops.among(ops.DISPATCH_KEYS(array, data=key), [bits]))
        case arrays.Mesh() | arrays.Placements():
            path.require(one_of(path.read(_field(path, library, array, field.key)), [str(field)]))
        case arrays.SameAs():
            other = path.read(path.translator.value(field.source.tree))
            _require_same(path, array, other, check, field.key)
        case arrays.Disjoint(sources):
            values = (path.read(path.translator.value(source.tree)) for source in sources)
            others = [_other(path, value, check, needs_data=False) for value in values]
            path.require(ops.DISJOINT(array, *others, data=key))
        case arrays.Allocated() | arrays.Traced():
            pass  # these decided which arrays are admitted
        case FlagCheck(expected) if library.native and type(field) in native.FLAGS:
            path.require(ops.among(native.FLAGS[type(field)](array, data=key), [expected]))
        case FlagCheck(expected):
            described.require_flag(path, _field(path, library, array, field.key), expected)
        case _:
            arrays.unhandled(field)


def _field(path: Path, library: Library, array: Term, key: str) -> Term:
    """What the array has for a field, as an object."""
    if library is ANY_ARRAY:
        return path.translator.attr(array, key)
    if library.native and key in ("dtype", "aligned"):
        return (ops.DTYPE_OBJECT if key == "dtype" else ops.ADDRESS)(array, data=library.key)
    if array.op is ops.PLAIN or (array.op is ops.REPORTED and array.data.subclasses):
        array = described.described(library, library.view, array=array.args[0])  # for C too
    return described.field_of(library, array, key)


def _other(path: Path, value: Term, check: arrays.ArrayCheck, needs_data: bool) -> Term:
    """Admit an array that a field compares with, unless it has been."""
    library, known = check.library, path.facts.array(value)
    if not known or known.library != library.key or (known.is_traced and not check.is_traced):
        return _admit(path, value, library, Welcome(library.key, True, needs_data), check.is_traced)
    if needs_data:
        path.require(ops.truth(_is_allocated(library, known.view)), grounds=known.view)
    return known.view


def _require_same(path: Path, array: Term, value: Term, check: arrays.ArrayCheck, key: str) -> None:
    library = check.library
    other = _other(path, value, check, key == "device" and "allocated" in library.fields)
    if library.native:
        return path.require(ops.agree(array, other, Aspect(library.key, key)))
    both = [_field(path, library, one, key) for one in (array, other)]
    if library is ANY_ARRAY:
        words = library.dtype_name if key == "dtype" else "as_sizes(shape)"
        both = [described.described(library, words, **{key: one}) for one in both]
    path.require(ops.equates(*both))


def _require_distributed(
    path: Path, value: Term, check: arrays.ArrayCheck, subclasses: bool
) -> Term:
    def parts(tensor: Term, subclasses: bool) -> list[Term]:
        found = path.read(ops.ASK(tensor, ops.literal(subclasses), data=check.library.parts))
        return [ops.ITEM(found, ops.literal(place)) for place in range(3)]

    local, shape, requires_grad = parts(value, subclasses)
    shard = require_array(path, path.read(local), check.of_the_shard(), subclasses=False)
    for field in check.each_field():
        path.claim = field
        if isinstance(field, arrays.Shape):
            require_listed_sizes(path, path.read(shape), field)
        elif isinstance(field, arrays.RequiresGrad):
            path.require(one_of(path.read(requires_grad), [field.expected]))
        elif isinstance(field, arrays.SameAs):
            theirs = parts(path.read(path.translator.value(field.source.tree)), True)
            if field.key == "shape":
                path.require(ops.equates(shape, theirs[1]))
            else:
                _require_same(path, shard, path.read(theirs[0]), check, field.key)
        elif isinstance(field, arrays.Mesh | arrays.Placements):
            _require_field(path, value, check, field)
        elif isinstance(field, arrays.Strides | arrays.Disjoint):
            _require_field(path, shard, check, field)
    return shard
