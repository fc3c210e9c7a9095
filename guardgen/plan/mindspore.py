"""The steps of the `mindspore` check. MindSpore has no C interface, so these read its getters."""

from guardgen.plan import ops
from guardgen.plan.equality import one_of
from guardgen.plan.graph import Member
from guardgen.plan.path import Path
from guardgen.plan.sizes import require_listed_sizes
from guardgen.plan.terms import Term
from guardgen.spec import arrays
from guardgen.spec.vocabulary import MINDSPORE_DEVICES

_BASE = "_c_expression.TensorPy"  # whose getters no subclass, and no attribute, can replace
_UNKNOWN_SIZE, _UNKNOWN_RANK = -1, -2


def require_mindspore(path: Path, value: Term, check: arrays.MindSpore, subclasses: bool) -> None:
    def stored(name: str, type_name: str | None = None, *, is_method: bool = False) -> Term:
        term = path.read(_stored(value, name, is_method))
        if type_name:
            path.facts.learn(ops.is_type(term, type_name))
        return term

    if subclasses:
        path.require(ops.IS_ARRAY(value, data=check.key), grounds=value)
    else:
        path.require(ops.is_type(value, check.key))
    path.require(_has_known_shape(stored("_size", "int"), _stored(value, "_shape")))
    is_allocated = ops.is_type(stored("init"), "NoneType")
    if check.asks_for_unallocated:
        path.require(ops.NOT(is_allocated))
    if check.asks_for_data:
        path.require(is_allocated)
    for field in check.fields:
        match field:
            case arrays.Dtype(names):
                dtypes = [ops.MEMBER(data=Member(check.key, name)) for name in names]
                dtype = stored("_dtype")
                path.require(ops.any_of(ops.IDENTICAL(dtype, one) for one in dtypes))
            case arrays.Shape():
                require_listed_sizes(path, stored("_shape", "tuple"), field)
            case arrays.Strides():
                require_listed_sizes(path, stored("stride", "list", is_method=True), field)
            case arrays.Contiguous(expected):
                path.require(one_of(stored("is_contiguous", "bool", is_method=True), [expected]))
            case arrays.RequiresGrad(expected):
                path.require(one_of(stored("_requires_grad", "bool"), [expected]))
            case arrays.Device():
                _require_device(path, stored("device", "str"), field)
            case arrays.Aligned(multiple):
                address = stored("_data_ptr", "int", is_method=True)
                offset = ops.binary("%", address, ops.literal(multiple))
                path.require(ops.equates(offset, ops.literal(0)))


def _stored(tensor: Term, name: str, is_method: bool = False) -> Term:
    return ops.STORED(tensor, data=Member("mindspore", f"{_BASE}.{name}", is_method))


def _has_known_shape(size: Term, shape: Term) -> Term:
    """A placeholder, such as `Tensor(shape=[None])`, has no elements and a negative dimension."""
    unknown = [ops.IN(ops.boxed(mark), shape) for mark in (_UNKNOWN_SIZE, _UNKNOWN_RANK)]
    return ops.ANY(ops.truth(size), ops.ALL(*map(ops.NOT, unknown)))


def _require_device(path: Path, name: Term, device: arrays.Device) -> None:
    kind = MINDSPORE_DEVICES[device.kind]
    if device.index is None and device.kind != "cpu":
        starts = ops.CALL(ops.ATTR(name, data="startswith"), ops.literal(kind), data=())
        path.require(ops.truth(starts))
    else:
        path.require(one_of(name, [kind if device.index is None else f"{kind}:{device.index}"]))
