"""What an expression asks of a checked array, as native reads: `q.shape[-1]`, `q.dtype == k.dtype`.

Each rule gives a term with the value that Python would give. It needs an array of a plain type,
whose properties nothing can hide. An attribute can hide a method, so METHOD looks on each call.
"""

from collections.abc import Mapping

from guardgen.libraries import LIBRARIES
from guardgen.plan import ops
from guardgen.plan.facts import Facts, KnownArray
from guardgen.plan.graph import Axis
from guardgen.plan.ops import Aspect, Method
from guardgen.plan.terms import Kind, Term

_ATTRIBUTES = {
    "numpy": {"ndim": ops.RANK, "dtype": ops.DTYPE_OBJECT, "itemsize": ops.ITEMSIZE},
    "torch": {"ndim": ops.RANK, "dtype": ops.DTYPE_OBJECT},
    "paddle": {"ndim": ops.RANK},
}
_OF_PARTS = {  # NumPy's `x.flags.writeable` and the like
    ("ctypes", "data"): ops.ADDRESS,
    ("flags", "c_contiguous"): ops.CONTIGUOUS,
    ("flags", "f_contiguous"): ops.FORTRAN,
    ("flags", "writeable"): ops.WRITEABLE,
}
_METHODS = {  # of torch, with the number of arguments
    **{("size", 1): Kind.INT, ("stride", 1): Kind.INT, ("is_contiguous", 0): Kind.BOOL},
    **{(name, 0): Kind.INT for name in ("dim", "numel", "element_size")},
}
_KEPT_BY_A_COPY = 64
"""`data_ptr()` moves a lazy clone to new memory, so only its remainders by this can be foreseen."""


class Metadata:
    def __init__(self, facts: Facts, modules: Mapping[str, str]) -> None:
        """`modules` has the module that each of the spec's imports binds."""
        self._facts, self._modules = facts, modules

    def __call__(self, term: Term) -> Term:
        """The term, natively if it can be. Its arguments have been through here."""
        if not self._facts.knows_arrays:
            return term
        match term.op:
            case ops.ATTR:
                return self._attribute(term.args[0], term.data) or term
            case ops.ITEM if term.args[1].op is ops.INTEGER:
                return self._dimension(term.args[0], term.args[1].data) or term
            case ops.CALL if not term.data:
                return self._call(*term.args) or term
            case ops.BINARY if term.data == "%" and term.args[1].op is ops.INTEGER:
                return self._remainder(*term.args) or term
            case ops.COMPARE if term.data in (("==",), ("!=",)):
                test = self._equality(*term.args) or self._equality(*reversed(term.args))
                return term if not test else test if term.data == ("==",) else ops.negate(test)
            case ops.IN if term.args[1].op is ops.DISPLAY and term.args[1].data == "tuple":
                return self._dtype_among(term.args[0], *term.args[1].args) or term
            case ops.NOT if term.args[0].op is ops.IN:
                return ops.negate(self(term.args[0]))
        return term

    def _array(self, value: Term) -> KnownArray | None:
        known = self._facts.array(value)
        return known if known and known.is_plain and LIBRARIES[known.library].native else None

    def _owner(self, term: Term, name: str) -> KnownArray | None:
        """The array that the term is this attribute of."""
        return self._array(term.args[0]) if term.op is ops.ATTR and term.data == name else None

    def _attribute(self, owner: Term, name: str) -> Term | None:
        if array := self._array(owner):
            library, view = array.library, array.view
            if op := _ATTRIBUTES[library].get(name):
                return op(view, data=library)
            if library == "torch" and name in ("is_cpu", "is_cuda"):
                return ops.among(ops.DEVICE(view, data=library), [name.removeprefix("is_")])
            if library == "torch" and name == "requires_grad":
                return ops.among(ops.REQUIRES_GRAD(view, data=library), [True])
        elif owner.op is ops.ATTR and (op := _OF_PARTS.get((owner.data, name))):
            array = self._array(owner.args[0])
            return op(array.view, data="numpy") if array and array.library == "numpy" else None
        return None

    def _dimension(self, sizes: Term, place: int) -> Term | None:
        if not (array := self._owner(sizes, "shape") or self._owner(sizes, "strides")):
            return None
        is_size, rank = sizes.data == "shape", self._facts.rank_of(array)
        if rank is not None and -rank <= place < rank and (is_size or array.library == "numpy"):
            axis = Axis(array.library, place % rank, rank)
            return (ops.SIZE if is_size else ops.STRIDE)(array.view, data=axis)
        return ops.SIZE_AT(array.view, data=Axis(array.library, place, None)) if is_size else None

    def _call(self, function: Term, *arguments: Term) -> Term | None:
        if function is ops.BUILTIN(data="len") and len(arguments) == 1:
            array = self._owner(arguments[0], "shape")
            return ops.RANK(array.view, data=array.library) if array else None
        if function.op is not ops.ATTR or any(one.op is not ops.INTEGER for one in arguments):
            return None
        kind = _METHODS.get((function.data, len(arguments)))
        return self._method(function, kind, *(one.data for one in arguments)) if kind else None

    def _method(self, function: Term, kind: Kind, *axis: int) -> Term | None:
        array = self._array(function.args[0])
        if not array or array.library != "torch":
            return None
        return ops.METHOD(*function.args, data=Method("torch", function.data, *axis), kind=kind)

    def _remainder(self, left: Term, divisor: Term) -> Term | None:
        is_call = left.op is ops.CALL and len(left.args) == 1
        if not is_call or divisor.data <= 0 or _KEPT_BY_A_COPY % divisor.data:
            return None
        address = self._owner(left.args[0], "data_ptr") and self._method(left.args[0], Kind.INT)
        return ops.binary("%", address, divisor) if address else None

    def _equality(self, left: Term, right: Term) -> Term | None:
        if left.op is right.op is ops.DTYPE_OBJECT and left.data == right.data:
            return ops.agree(left.args[0], right.args[0], Aspect(left.data, "dtype"))
        for name in ("shape", "device"):
            one, other = self._owner(left, name), self._owner(right, name)
            if one and other and one.library == other.library:
                is_native = one.library == "torch" or (one.library, name) == ("numpy", "shape")
                aspect = Aspect(one.library, name)
                return ops.agree(one.view, other.view, aspect) if is_native else None
        if left.op is ops.ATTR and left.data == "type" and right.op is ops.LITERAL:
            array = self._owner(left.args[0], "device")
            if array and array.library == "torch" and right.data in ("cpu", "cuda"):
                return ops.among(ops.DEVICE(array.view, data="torch"), [right.data])
        return self._dtype_among(left, right)

    def _dtype_among(self, dtype: Term, *options: Term) -> Term | None:
        """For options such as `torch.float16` and `np.int8`."""
        if dtype.op is not ops.DTYPE_OBJECT or not (native := LIBRARIES[dtype.data].native):
            return None
        for option in options:
            is_named = option.op is ops.ATTR and option.data in native.dtypes - {"bool"}
            if not is_named or option.args[0].op is not ops.GLOBAL:
                return None
            if self._modules.get(option.args[0].data) != dtype.data:
                return None
        return ops.among(ops.DTYPE(*dtype.args, data=dtype.data), [one.data for one in options])
