"""The meaning of the `paddle` and `mindspore` checks."""

import sys
from typing import Any, NamedTuple

from guardgen.evaluate.claims import Claim
from guardgen.evaluate.scope import Scope
from guardgen.evaluate.sizes import match_sizes
from guardgen.runtime.parts import derives
from guardgen.runtime.places import paddle_device, paddle_device_index
from guardgen.spec import arrays
from guardgen.spec.checks import Check
from guardgen.spec.vocabulary import MINDSPORE_DEVICES


class PaddleTensor(NamedTuple):
    """What a Paddle tensor stores, which no subclass or attribute can answer for."""

    tensor: Any

    @classmethod
    def of(cls, claim: Claim, value: Any, subclasses: bool) -> "PaddleTensor":
        kind = type(value)
        claim.require(derives(kind, "paddle", "Tensor"), kind)
        paddle = sys.modules["paddle"]
        is_plain = kind is paddle.Tensor or kind is paddle.base.framework.EagerParamBase
        claim.require(subclasses or is_plain, kind)
        claim.require(not paddle.Tensor.is_dist(value), "a distributed tensor (ask for its `mesh`)")
        claim.require(paddle.Tensor.is_dense(value), "a sparse or undefined tensor")
        return cls(value)

    def read(self, name: str) -> Any:
        return _stored(sys.modules["paddle"].Tensor, self.tensor, name)

    def is_allocated(self) -> bool:
        return bool(self.read("_is_dense_tensor_hold_allocation"))

    def field(self, key: str) -> Any:
        match key:
            case "dtype":
                return str(self.read("dtype")).rpartition(".")[2]
            case "requires_grad":
                return not self.read("stop_gradient")
            case "device":
                kind = paddle_device(self.tensor)
                index = None if kind == "cpu" else paddle_device_index(self.tensor)
                return arrays.Device(kind, index)
        names = {"contiguous": "is_contiguous", "aligned": "data_ptr"}
        return self.read(names.get(key, key))


class MindSporeTensor(NamedTuple):
    """The same for a MindSpore tensor."""

    tensor: Any

    @classmethod
    def of(cls, claim: Claim, value: Any, subclasses: bool) -> "MindSporeTensor":
        kind = type(value)
        claim.require(derives(kind, "mindspore", "Tensor"), kind)
        mindspore = sys.modules["mindspore"]
        is_plain = kind is mindspore.Tensor or kind is type(mindspore.Parameter(0.0))
        claim.require(subclasses or is_plain, kind)
        stored = cls(value)
        claim.require(min(stored.read("_shape"), default=0) >= 0, "a placeholder of unknown shape")
        return stored

    def read(self, name: str) -> Any:
        return _stored(sys.modules["mindspore"]._c_expression.TensorPy, self.tensor, name)

    def is_allocated(self) -> bool:
        return self.read("init") is None

    def field(self, key: str) -> Any:
        match key:
            case "dtype":
                name = repr(self.read("_dtype")).rpartition(".")[2]
                return {"int4": "qint4x2", "string_": "string"}.get(name, name)
            case "device":
                theirs, _, index = self.read("device").partition(":")
                kind = next((k for k, name in MINDSPORE_DEVICES.items() if name == theirs), theirs)
                return arrays.Device(kind, int(index) if index else None)
        names = {"strides": "stride", "contiguous": "is_contiguous", "aligned": "_data_ptr"}
        return self.read(names.get(key, f"_{key}"))


def _stored(base: type, tensor: Any, name: str) -> Any:
    member = getattr(base, name)
    return member(tensor) if callable(member) else member.__get__(tensor)


def stored_tensor(
    claim: Claim, value: Any, check: arrays.Paddle | arrays.MindSpore, subclasses: bool
) -> PaddleTensor | MindSporeTensor:
    view = PaddleTensor if isinstance(check, arrays.Paddle) else MindSporeTensor
    tensor = view.of(claim, value, subclasses)
    if check.asks_for_unallocated:
        claim.require(not tensor.is_allocated(), "an allocated one")
    if check.asks_for_data:
        claim.require(tensor.is_allocated(), "an unallocated tensor (ask with `allocated: false`)")
    return tensor


def check_stored(
    scope: Scope, claim: Claim, tensor: PaddleTensor | MindSporeTensor, field: Check
) -> None:
    if isinstance(field, arrays.Allocated):
        return  # as `stored_tensor` has seen to
    actual = tensor.field(field.key)
    match field:
        case arrays.Dtype(names):
            claim.require(actual in names, actual)
        case arrays.Shape() | arrays.Strides():
            match_sizes(scope, claim, field, tuple(actual), int)
        case arrays.Contiguous(expected) | arrays.RequiresGrad(expected):
            claim.require(actual is expected, actual)
        case arrays.Device(kind, index):
            claim.require(actual.kind == kind and index in (None, actual.index), str(actual))
        case arrays.Aligned(multiple):
            claim.require(actual % multiple == 0, actual % multiple)
