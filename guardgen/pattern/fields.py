"""Take the constants out of the fields of an array that C reads from memory."""

from typing import Any

from guardgen.libraries.vocabulary import DTYPE_CODES, ITEMSIZES
from guardgen.pattern.parts import Parts, can_be_hole
from guardgen.plan.native import ByteStrides, dtype_names
from guardgen.spec import arrays
from guardgen.spec.checks import Check
from guardgen.spec.expression import Expression


def bindable_fields(check: arrays.ArrayCheck) -> tuple[tuple[Check, ...], bool]:
    """The fields, and whether the planner can do without knowing the dtype.

    NumPy keeps strides in bytes, so literal ones are multiplied here, where the dtype is known.
    """
    native, names = check.library.native, dtype_names(check)
    if not native or check.is_distributed or len(names) != 1 or names[0] not in native.dtypes:
        return check.fields, False
    fields = check.fields
    if check.key == "numpy":
        fields = tuple(_in_bytes(field, ITEMSIZES[names[0]]) for field in fields)
    needs_itemsize = check.key == "numpy" and any(type(f) is arrays.Strides for f in fields)
    return fields, not needs_itemsize and "complex" not in names[0]


def _in_bytes(field: Check, itemsize: int) -> Check:
    if type(field) is not arrays.Strides:
        return field
    strides = [size.literal for size in field.sizes]
    if not all(type(stride) is int and can_be_hole(stride * itemsize) for stride in strides):
        return field
    return ByteStrides(tuple(Expression.constant(stride * itemsize) for stride in strides))


def holes_in(
    field: Check, check: arrays.ArrayCheck, has_free_dtype: bool, parts: Parts, place: object
) -> dict[str, Any]:
    """The parts for what a field has beside its sizes."""
    native = check.library.native
    if not native or check.is_distributed:
        return {}
    match field:
        case arrays.Dtype([name]) if has_free_dtype:
            return {"names": parts.add(tuple, parts.hole(DTYPE_CODES[name], place))}
        case arrays.Device(kind, index) if kind in native.devices:
            return {"index": parts.hole(index, place)}
        case arrays.DispatchKeys(bits):
            return {"bits": parts.hole(bits, place)}
        case arrays.RequiresGrad() | arrays.Writeable() | arrays.Contiguous():
            return {"expected": parts.hole(field.expected, place)}
    return {}
