"""Paddle's tensors, parameters, dtypes and layers."""

import ast
import functools
import sys
from typing import Any

from guardgen import guards
from guardgen.evaluate.described import Described
from guardgen.jit.builder import Trace
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import guard_attributes
from guardgen.jit.rules.layers import guard_tables
from guardgen.jit.rules.objects import guard_class_of, guard_instance
from guardgen.jit.rules.stored import fields_of
from guardgen.libraries.paddle import DTYPES, PADDLE
from guardgen.libraries.vocabulary import PLACEMENTS
from guardgen.runtime.distributed import paddle_mesh, paddle_placements
from guardgen.spec import arrays
from guardgen.spec.checks import Check

_NATIVE = "paddle.base.libpaddle"
_INITIALISERS = ("_init_func", "_init_op_creator")  # of a parameter that is yet to be allocated
_BOOKKEEPING = ("_helper", "_op_recorder")  # for building static programs


@register("paddle.Tensor")
def guard_tensor(trace: Trace) -> None:
    paddle, whole = _paddle(), Described(PADDLE, trace.value)
    if not trace.visit(trace.policy.baked):
        return
    _guard_grad_mode(trace)
    guard_class_of(trace)
    if vars(trace.value) or type(trace.value) is not paddle.Tensor:
        guard_attributes(trace, skip=_INITIALISERS)
    base, shard = paddle.Tensor, whole
    if base.is_dist(trace.value):
        shard = Described(PADDLE, base._local_value(trace.value))
    if not base.is_dense(shard.array) or shard.dtype_name() not in DTYPES:
        raise trace.refusal("it is sparse, undefined or of strings")
    trace.check(arrays.Paddle((*distribution_of(trace), *fields_of(whole, shard))))
    if trace.policy.contents and shard.field("allocated"):
        trace.apply(_contents).guard_equal()


def distribution_of(trace: guards.Trace) -> tuple[Check, ...]:
    """The tensor's `mesh` and `placements`, if it has them."""
    if not _paddle().Tensor.is_dist(trace.value):
        return ()
    placements = tuple(paddle_placements(trace.value)[1:-1].split(", "))
    if not all(name in PLACEMENTS for name in placements):
        raise trace.refusal("a spec has no name for its placements")
    ranks = _tupled(ast.literal_eval(paddle_mesh(trace.value)))
    return arrays.Mesh(ranks), arrays.Placements(placements)


def _tupled(ranks: Any) -> Any:
    return tuple(map(_tupled, ranks)) if isinstance(ranks, list) else ranks


def _contents(tensor: Any) -> bytes:
    return bytes((tensor._local_value() if tensor.is_dist() else tensor).numpy().tobytes())


def _paddle() -> Any:
    return sys.modules["paddle"]


def _guard_grad_mode(trace: Trace) -> None:
    trace.builder.call(_paddle().core._has_grad).guard_identity()


@register("paddle.nn.layer.layers.Layer")
def guard_layer(trace: Trace) -> None:
    trace = trace.under(trace.policy.but(whole=True))
    tables = [name for name in _tables() if name in vars(trace.value)]
    if guard_instance(trace, skip=(*tables, *_BOOKKEEPING)):
        guard_tables(trace, tables, ("_parameters", "_buffers", "_sub_layers"))
        _guard_grad_mode(trace)


@functools.cache
def _tables() -> tuple[str, ...]:
    """The dicts and sets that every layer has: parameters, children and hooks."""
    with _paddle().utils.unique_name.guard():  # so that the user's layers keep their numbers
        members = vars(_paddle().nn.Layer()).items()
    return tuple(name for name, value in members if isinstance(value, dict | set))


@register(f"{_NATIVE}.Size")
def guard_size(trace: Trace) -> None:
    trace.guard_type()
    trace.apply(tuple).at(trace.path).guard()


@register(f"{_NATIVE}.Place", f"{_NATIVE}.Placement", f"{_NATIVE}.ProcessMesh")
def guard_by_text(trace: Trace) -> None:
    """Their text says all that there is to them, and their `repr` need not."""
    trace.guard_type()
    trace.apply(str).guard_equal()


register("paddle.dtype", f"{_NATIVE}.DataType", f"{_NATIVE}.VarDesc.VarType")(Trace.guard_equal)
