"""The steps of the array checks."""

from guardgen.plan import ops
from guardgen.plan.equality import one_of
from guardgen.plan.graph import Axis
from guardgen.plan.mindspore import require_mindspore
from guardgen.plan.path import Path
from guardgen.plan.sizes import require_listed_sizes, require_rank
from guardgen.plan.terms import Term
from guardgen.spec import arrays
from guardgen.spec.checks import SizesCheck
from guardgen.spec.expression import Expression
from guardgen.spec.vocabulary import DTYPES

_ITEMSIZES = {
    "bool": 1,
    **{f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8)},
    **{f"float{8 * size}": size for size in (2, 4, 8)},
    **{f"complex{8 * size}": size for size in (8, 16)},
}

# What the C headers have a code for. Other dtypes and devices are compared by their names.
NATIVE_DTYPES = {
    "numpy": frozenset(_ITEMSIZES),
    "torch": frozenset(_ITEMSIZES) | {"bfloat16", "float8_e4m3fn", "float8_e5m2"},
    "paddle": frozenset(DTYPES["paddle"].names),
}
NATIVE_DEVICES = frozenset({"cpu", "cuda", "meta", "mps", "xpu", "custom"})


def require_array(path: Path, value: Term, check: arrays.ArrayCheck, subclasses: bool) -> None:
    if isinstance(check, arrays.Array):
        return _require_any_array(path, value, check)
    if isinstance(check, arrays.MindSpore):
        return require_mindspore(path, value, check, subclasses)
    if check.is_distributed:
        return _require_distributed(path, value, check, subclasses)
    library = check.key
    if subclasses:
        path.require(ops.IS_ARRAY(value, data=library), grounds=value)
        if library != "paddle":  # whose tensors are always read through their base class
            value = path.read(ops.PLAIN(value, data=library))
    else:
        path.require(ops.is_type(value, library))
    if isinstance(check, arrays.Torch):
        path.require(ops.DENSE(value, data=check.asks_for_meta), grounds=value)
        dtypes = _dtype_names(check)
        if not dtypes or any("complex" in name for name in dtypes):
            path.require(ops.NOT(ops.CONJUGATED(value, data=library)))
    if isinstance(check, arrays.Paddle):
        _require_storage(path, value, check)
    for field in check.fields:
        match field:
            case arrays.Dtype(names):
                _require_dtype(path, value, library, names)
            case arrays.Shape() | arrays.Strides():
                _require_sizes(path, value, check, field)
            case arrays.Contiguous(expected):
                path.require(ops.among(ops.CONTIGUOUS(value, data=library), [expected]))
            case arrays.Writeable(expected):
                path.require(ops.among(ops.WRITEABLE(value, data=library), [expected]))
            case arrays.RequiresGrad(expected):
                path.require(ops.among(ops.REQUIRES_GRAD(value, data=library), [expected]))
            case arrays.DispatchKeys(bits):
                path.require(ops.among(ops.DISPATCH_KEYS(value, data=library), [bits]))
            case arrays.Device() if library != "numpy":  # whose device is always the CPU
                _require_device(path, value, library, field)
            case arrays.Aligned(multiple):
                offset = ops.binary("%", ops.ADDRESS(value, data=library), ops.literal(multiple))
                path.require(ops.among(offset, [0]))


def _require_storage(path: Path, tensor: Term, check: arrays.Paddle) -> None:
    path.require(ops.STRIDED(tensor, data=check.key), grounds=tensor)
    is_allocated = ops.ALLOCATED(tensor, data=check.key)
    if check.asks_for_unallocated:
        path.require(ops.NOT(is_allocated))
    if check.asks_for_data:
        path.require(is_allocated, grounds=tensor)


def _require_dtype(path: Path, array: Term, library: str, names: tuple[str, ...]) -> None:
    if NATIVE_DTYPES[library].issuperset(names):
        return path.require(ops.among(ops.DTYPE(array, data=library), names))
    dtype = path.read(ops.ATTR(array, data="dtype"))
    if library == "numpy":
        path.require(ops.truth(ops.ATTR(dtype, data="isnative")))
    name = ops.ATTR(dtype, data="name") if library == "numpy" else ops.DTYPE_NAME(dtype)
    path.require(one_of(path.read(name), names))


def _require_device(path: Path, tensor: Term, library: str, device: arrays.Device) -> None:
    if device.kind in NATIVE_DEVICES:
        path.require(ops.among(ops.DEVICE(tensor, data=library), [device.kind]))
    else:
        kind = ops.ATTR(ops.ATTR(tensor, data="device"), data="type")
        path.require(one_of(path.read(kind), [device.kind]))
    if device.index is not None:
        path.require(ops.among(ops.DEVICE_INDEX(tensor, data=library), [device.index]))


def _require_sizes(path: Path, array: Term, check: arrays.ArrayCheck, field: SizesCheck) -> None:
    require_rank(path, ops.RANK(array, data=check.key), field)
    rank = None if field.open_ended else len(field.sizes)
    op = ops.SIZE if isinstance(field, arrays.Shape) else ops.STRIDE
    for place, size in field.by_axis():
        actual = op(array, data=Axis(check.key, place, rank))
        if op is ops.STRIDE and check.key == "numpy" and size.text != "_":
            _require_byte_stride(path, actual, size, _itemsize(array, check))
        else:
            path.require_size(actual, size)


def _dtype_names(check: arrays.ArrayCheck) -> list[str]:
    return [name for f in check.fields if isinstance(f, arrays.Dtype) for name in f.names]


def _itemsize(array: Term, check: arrays.ArrayCheck) -> Term:
    match list({_ITEMSIZES.get(name) for name in _dtype_names(check)}):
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


def _require_any_array(path: Path, value: Term, check: arrays.Array) -> None:
    shape = path.read(path.translator.attr(value, "shape"))
    dtype = path.read(path.translator.attr(value, "dtype"))
    for field in check.fields:
        if isinstance(field, arrays.Dtype):
            path.require(one_of(path.read(ops.DTYPE_NAME(dtype)), field.names))
        elif isinstance(field, arrays.Shape):
            require_listed_sizes(path, shape, field)


def _require_distributed(
    path: Path, value: Term, check: arrays.ArrayCheck, subclasses: bool
) -> None:
    parts = path.read(ops.ASK(value, ops.literal(subclasses), data=f"{check.key}_parts"))
    shard, shape, requires_grad = (ops.ITEM(parts, ops.literal(place)) for place in range(3))
    require_array(path, path.read(shard), check.of_the_shard(), subclasses=False)
    for field in check.fields:
        match field:
            case arrays.Shape():
                require_listed_sizes(path, path.read(shape), field)
            case arrays.Strides():
                require_array(path, shard, check.of_the_shard(field), subclasses=False)
            case arrays.RequiresGrad(expected):
                path.require(one_of(path.read(requires_grad), [expected]))
            case arrays.Mesh() | arrays.Placements():
                actual = path.read(ops.ASK(value, data=f"{check.key}_{field.key}"))
                path.require(one_of(actual, [str(field)]))
