"""The steps for the fields that C reads from an array's memory."""

from guardgen.libraries.library import Library
from guardgen.libraries.vocabulary import ITEMSIZES
from guardgen.plan import ops
from guardgen.plan.graph import Axis
from guardgen.plan.path import Path
from guardgen.plan.sizes import require_rank
from guardgen.plan.terms import Op, Term
from guardgen.spec import arrays
from guardgen.spec.checks import Check, SizesCheck
from guardgen.spec.expression import Expression

FLAGS: dict[type[Check], Op] = {
    arrays.Contiguous: ops.CONTIGUOUS,
    arrays.Fortran: ops.FORTRAN,
    arrays.ChannelsLast: ops.CHANNELS_LAST,
    arrays.Writeable: ops.WRITEABLE,
    arrays.RequiresGrad: ops.REQUIRES_GRAD,
}


class ByteStrides(arrays.Strides):
    """In a pattern, a NumPy array's strides as it keeps them."""


def require_device(path: Path, library: Library, tensor: Term, device: arrays.Device) -> None:
    path.require(ops.among(ops.DEVICE(tensor, data=library.key), [device.kind]))
    if device.index is not None:
        path.require(ops.among(ops.DEVICE_INDEX(tensor, data=library.key), [device.index]))


def require_sizes(path: Path, array: Term, check: arrays.ArrayCheck, field: SizesCheck) -> None:
    require_rank(path, ops.RANK(array, data=check.key), field)
    rank = None if field.open_ended else len(field.sizes)
    op = ops.SIZE if isinstance(field, arrays.Shape) else ops.STRIDE
    for place, size in field.by_axis():
        actual = op(array, data=Axis(check.key, place, rank))
        if type(field) is arrays.Strides and check.key == "numpy" and size.text != "_":
            _require_byte_stride(path, actual, size, _itemsize(array, check))
        else:
            path.require_size(actual, size)


def dtype_names(check: arrays.ArrayCheck) -> list[str]:
    return [name for f in check.fields if isinstance(f, arrays.Dtype) for name in f.names]


def _itemsize(array: Term, check: arrays.ArrayCheck) -> Term:
    match list({ITEMSIZES.get(name) for name in dtype_names(check)}):
        case [int(size)]:
            return ops.literal(size)
    return ops.ITEMSIZE(array, data="numpy")


def _require_byte_stride(path: Path, stride: Term, size: Expression, itemsize: Term) -> None:
    if itemsize.op is not ops.INTEGER:
        path.require(ops.compare(">", itemsize, ops.literal(0)), grounds=itemsize)
    elif type(size.literal) is int:
        return path.require(ops.equates(stride, ops.literal(size.literal * itemsize.data)))
    path.require(ops.among(ops.DIVIDE(stride, itemsize, data="%"), [0]))
    path.require_size(ops.DIVIDE(stride, itemsize, data="//"), size)
