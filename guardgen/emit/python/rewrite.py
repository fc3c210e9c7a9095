"""Read arrays as Python does best: a whole shape at a time."""

import math
from collections.abc import Iterable

from guardgen.lower.rewrite import Rewriter
from guardgen.plan import ops
from guardgen.plan.graph import Case, Member, Step, Switch
from guardgen.plan.terms import Kind, Op, Term

SHAPE = Op("shape", Kind.OBJECT, raises=True, named=True)  # the library
STRIDES = Op("strides", Kind.OBJECT, raises=True, named=True)  # the library
# The data of this one is whether it is given a proxy, and whether the tensor needs data.
IS_DENSE = Op("is_dense", Kind.BOOL, raises=True)
# The data of these two is the method's name, and whether it is called on a proxy.
TENSOR_METHOD = Op("tensor_method", Kind.BOOL, raises=True)
TENSOR_STRIDES = Op("tensor_strides", Kind.OBJECT, raises=True, named=True)
TENSOR_ADDRESS = Op("tensor_address", Kind.INT, raises=True)
DEVICE_OBJECT = Op("device_object", Kind.OBJECT, raises=True)
IS_ALIGNED = Op("is_aligned", Kind.BOOL, raises=True)  # the multiple
IS_NAN = Op("is_nan", Kind.BOOL)
IS_ZERO = Op("is_zero", Kind.BOOL)  # whether it is the negative one; the float comes twice

_LARGEST_ALIGNMENT = 8  # of the usual NumPy dtypes
_WHOLES = {ops.SIZE: SHAPE, ops.SIZE_AT: SHAPE, ops.STRIDE: STRIDES}
_TENSOR_METHODS = {
    ops.CONJUGATED: "is_conj",
    ops.CONTIGUOUS: "is_contiguous",
    ops.DEVICE_INDEX: "get_device",
    STRIDES: "stride",
}
_PADDLE_METHODS = {
    ops.ADDRESS: "data_ptr",
    ops.ALLOCATED: "_is_dense_tensor_hold_allocation",
    ops.CONTIGUOUS: "is_contiguous",
    ops.STRIDED: "is_dense",
}
_PADDLE_HELPERS = {ops.DEVICE: "paddle_device", ops.DEVICE_INDEX: "paddle_device_index"}


class PythonRewriter(Rewriter):
    def rule(self, term: Term) -> Term:
        if term.op in _WHOLES:
            return term.with_args([self.rule(_whole(term))])
        if term.op is ops.AGREE:
            return self._agree(term.args[0], term.args[1], *term.data)
        if term.op is ops.CHANNELS_LAST or (term.op is ops.FORTRAN and term.data != "numpy"):
            both = SHAPE(*term.args, data=term.data), self._strides(term.args[0], term.data)
            return ops.ASK(*both, data=f"is_{term.op.name}", kind=Kind.BOOL)
        if term.op is ops.CONJUGATED and term.args[0].op is ops.REPORTED:
            return ops.ASK(*term.args, data="reports_conjugated", kind=Kind.BOOL)
        if term.op is ops.ADDRESS and term.data == "torch":
            return _address(*term.args)
        if term.op is ops.RANK:
            return term.with_args([SHAPE(*term.args, data=term.data)])
        if term.op in _TENSOR_METHODS and term.data == "torch":
            return _method(term.args[0], _TENSOR_METHODS[term.op], term.kind)
        if ops.library_of(term) == "paddle":
            return _of_paddle(term)
        if term.op is ops.AMONG and term.data == (0,) and (test := _is_aligned(term.args[0])):
            return test
        if term.op is ops.DENSE:
            return IS_DENSE(*term.args, data=(_is_proxy(*term.args), not term.data))
        if term.op is ops.IS_ITERATOR:  # which the usual containers need not be asked
            usual = (ops.is_type(term.args[0], name) for name in ("dict", "set", "list"))
            return ops.ALL(*map(ops.NOT, usual), term)
        if term.op is ops.SAME and type(number := term.args[1].data) is float:
            if math.isnan(number):
                return IS_NAN(term.args[0], term.args[0])
            if number == 0:
                return IS_ZERO(term.args[0], term.args[0], data=math.copysign(1, number) < 0)
        return super().rule(term)

    def _strides(self, array: Term, library: str) -> Term:
        """In elements."""
        strides = self.rule(STRIDES(array, data=library))
        if library != "numpy":
            return strides
        return ops.ASK(strides, ops.ITEMSIZE(array, data=library), data="in_elements")

    def _agree(self, one: Term, other: Term, library: str, field: str) -> Term:
        def parts(array: Term) -> list[Term]:
            if field == "shape":
                return [SHAPE(array, data=library)]
            if field == "strides":
                return [self._strides(array, library)]
            if field == "dtype":
                return [ops.DTYPE_OBJECT(array, data=library)]
            if library == "torch":
                return [DEVICE_OBJECT(array)]
            return [_of_paddle(op(array, data=library)) for op in _PADDLE_HELPERS]

        operator = "is" if (library, field) == ("torch", "dtype") else "=="
        pairs = zip(parts(one), parts(other), strict=True)
        return ops.all_of(ops.truth(ops.compare(operator, *pair)) for pair in pairs)

    def merge_steps(self, steps: list[Step]) -> list[Step]:
        """Compare a shape with one tuple where every size is fixed. That settles the rank too."""
        fixed = {
            s.test.args[0]: s.test for s in steps if s.test.op is ops.AMONG and not s.test.data[1:]
        }
        merged: dict[Term, Term] = {}
        for whole, parts in _complete(fixed).items():
            test = ops.AMONG(whole, data=(tuple(fixed[part].data[0] for part in parts),))
            merged |= {fixed[part]: test for part in parts}
            rank = ops.among(ops.RANK(*whole.args, data=whole.data), [len(parts)])
            merged.setdefault(rank, test)
        kept: dict[Term, Step] = {}
        for step in steps:
            test = merged.get(step.test, step.test)
            kept.setdefault(test, step._replace(test=test))
        return super().merge_steps(list(kept.values()) if merged else steps)

    def merge_subjects(self, switch: Switch) -> Switch:
        wholes = _complete(switch.subjects)
        single = [s for s in switch.subjects if not any(s in parts for parts in wholes.values())]

        def merged(key: tuple[object, ...]) -> tuple[object, ...]:
            by_subject = dict(zip(switch.subjects, key, strict=True))
            tuples = [tuple(by_subject[part] for part in parts) for parts in wholes.values()]
            return (*(by_subject[subject] for subject in single), *tuples)

        cases = [Case(tuple(map(merged, case.keys)), case.branch) for case in switch.cases]
        return Switch((*single, *wholes), tuple(cases))


def _is_proxy(tensor: Term) -> bool:
    return tensor.op in (ops.PLAIN, ops.REPORTED)


def _address(tensor: Term) -> Term:
    if not _is_proxy(tensor):
        return TENSOR_ADDRESS(tensor)
    helper = "tensor_address" if tensor.op is ops.PLAIN else "reported_address"
    return ops.ASK(tensor, data=helper, kind=Kind.INT)


def _method(tensor: Term, name: str, kind: Kind) -> Term:
    op = TENSOR_STRIDES if kind is Kind.OBJECT else TENSOR_METHOD
    return op(tensor, data=(name, _is_proxy(tensor)), kind=kind)


def _of_paddle(term: Term) -> Term:
    if term.op in _PADDLE_METHODS:
        method = Member("paddle", f"Tensor.{_PADDLE_METHODS[term.op]}", is_method=True)
        return ops.STORED(*term.args, data=method, kind=term.kind)
    if term.op in _PADDLE_HELPERS:
        return ops.ASK(*term.args, data=_PADDLE_HELPERS[term.op], kind=term.kind)
    if term.op is ops.REQUIRES_GRAD:
        getter = Member("paddle", "Tensor.stop_gradient")
        return ops.NOT(ops.STORED(*term.args, data=getter, kind=Kind.BOOL))
    return term


def _is_aligned(offset: Term) -> Term | None:
    """For the remainder of a NumPy array's address, if the array's flags may settle that."""
    match offset.args:
        case [array, multiple] if array.op is ops.ADDRESS and array.data == "numpy":
            if multiple.data <= _LARGEST_ALIGNMENT:
                return IS_ALIGNED(*array.args, data=multiple.data)
    return None


def _whole(part: Term) -> Term:
    return _WHOLES[part.op](*part.args, data=part.data.library)


def _complete(subjects: Iterable[Term]) -> dict[Term, list[Term]]:
    """The shapes and strides that the subjects cover in full, each with its parts in order."""
    found: dict[Term, list[Term]] = {}
    for subject in subjects:
        if subject.op in _WHOLES and subject.data.rank:
            found.setdefault(_whole(subject), []).append(subject)
    return {
        whole: sorted(parts, key=lambda part: part.data.place)
        for whole, parts in found.items()
        if all(part.data.rank == len(parts) for part in parts)
    }
