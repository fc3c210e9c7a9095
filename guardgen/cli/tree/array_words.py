"""The words for the operations on arrays, in the forms of `words`."""

from guardgen.libraries import LIBRARIES
from guardgen.plan import ops

VALUES = {
    ops.DTYPE: "{0}.dtype",
    ops.DTYPE_OBJECT: "{0}.dtype",
    ops.DEVICE: "{0}.device.type",
    ops.DEVICE_INDEX: "{0}.device.index",
    ops.RANK: "{0}.ndim",
    ops.SIZE: "{0}.shape[{data.place}]",
    ops.SIZE_AT: "{0}.shape[{data.place}]",
    ops.STRIDE: "{0}.strides[{data.place}]",
    ops.ITEMSIZE: "{0}.itemsize",
    ops.METHOD: "{0}.{data}",
    ops.STORED: "{0}.{data}",
    ops.ASK: "{data}({0})",
}
TESTS = {
    ops.IS_ARRAY: ("{0} is a {data} array of any class", "{0} is no {data} array"),
    ops.ADMITTED: ("{0} is dense, or a stand-in", "{0} is neither dense nor a stand-in"),
    ops.DENSE: ("{0} is dense", "{0} is not dense"),
    ops.STRIDED: ("{0} is dense", "{0} is not dense"),
    ops.ALLOCATED: ("{0} is allocated", "{0} is unallocated"),
    ops.CONJUGATED: ("{0} is a conjugated view", "{0} is no conjugated view"),
    ops.CONTIGUOUS: ("{0} is contiguous", "{0} is not contiguous"),
    ops.FORTRAN: ("{0} is in Fortran order", "{0} is not in Fortran order"),
    ops.CHANNELS_LAST: ("{0} has its channels last", "{0} does not have its channels last"),
    ops.WRITEABLE: ("{0} is writeable", "{0} is read-only"),
    ops.REQUIRES_GRAD: ("{0} requires grad", "{0} does not require grad"),
    ops.AGREE: ("{0} has the {data.field} of {1}", "{0} has not the {data.field} of {1}"),
}
TYPES = {
    key: f"a {key} {'tensor' if 'Tensor' in library.plain_types else 'array'}"
    for key, library in LIBRARIES.items()
}
TRANSPARENT = (ops.PLAIN, ops.REPORTED)
