"""MindSpore's tensors, parameters, dtypes, primitives and cells, and its `mutable` markers."""

import sys
from typing import Any

from guardgen.evaluate.described import Described
from guardgen.jit.builder import Trace
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import guard_attributes
from guardgen.jit.rules.containers import guard_any_length, guard_items
from guardgen.jit.rules.layers import guard_tables
from guardgen.jit.rules.objects import guard_class_of, guard_instance
from guardgen.jit.rules.stored import fields_of
from guardgen.libraries.mindspore import MINDSPORE
from guardgen.spec import arrays

_ORIGIN = "__ms_origin_object__"  # what was given to `mutable`
_MARKED = "mindspore.graph.mutable"
_OF_PARAMETERS = ("_param_info", "_inited_param", "init_mode", "is_init", "load")
_CHILDREN = ("_params", "_buffers", "_cells", "_params_list", "_primitives")
_CACHES = (  # which running or compiling a cell fills
    *("_is_check_and_refresh", "_init_flag", "_exist_objs", "_exist_names", "_lazy_construct_sig"),
    *("_compiled", "_compile_cache", "_compile_phase", "_phase_cache", "_jit_graph_name"),
    *("arguments_key", "_has_mutable_args_list", "_create_time"),
)


@register("mindspore.common.tensor.Tensor")
def guard_tensor(trace: Trace) -> None:
    stored = Described(MINDSPORE, trace.value)
    if "__ms_mutable__" in vars(trace.value):
        trace = _as_mutable(trace)
    if not trace.visit(trace.policy.baked):
        return
    _guard_grad_mode(trace)
    guard_class_of(trace)
    if vars(trace.value) or type(trace.value) is not _mindspore().Tensor:
        guard_attributes(trace, skip=(_ORIGIN, *_OF_PARAMETERS))
    if min(stored.field("shape"), default=0) < 0:
        raise trace.refusal("it is a placeholder of unknown shape")
    trace.check(arrays.MindSpore(fields_of(stored)))
    trace.attr("const_arg").guard_identity()
    if (trace.policy.contents or trace.value.const_arg) and stored.field("allocated"):
        trace.apply(_contents).guard_equal()


def _contents(tensor: Any) -> bytes:
    return bytes(tensor.asnumpy().tobytes())


def _mindspore() -> Any:
    return sys.modules["mindspore"]


def _guard_grad_mode(trace: Trace) -> None:
    executor = trace.builder.constant(_mindspore().common.api._pynative_executor, "executor")
    executor.attr("enable_grad").call().guard_identity()


def _as_mutable(trace: Trace) -> Trace:
    """The marker overrides the options, but not a path that is listed as `constant`."""
    if trace.path in trace.builder.options.constant:
        return trace
    policy = trace.policy.but(scalars=False, items=False, contents=False, arrays=False, baked=False)
    return trace.under(policy)


@register(f"{_MARKED}._Bool", f"{_MARKED}._Int", f"{_MARKED}._Float")
def guard_mutable_scalar(trace: Trace) -> None:
    trace.guard_type()
    if _as_mutable(trace).policy.scalars:
        trace.attr(_ORIGIN).guard_equal()


@register(f"{_MARKED}._Tuple", f"{_MARKED}._List", f"{_MARKED}._Dict")
def guard_mutable_container(trace: Trace) -> None:
    trace = _as_mutable(trace)
    if not trace.visit():
        return
    is_dynamic = trace.attr("__ms_dynamic_len__")
    is_dynamic.guard_identity()
    if is_dynamic.value and not trace.policy.scalars:
        guard_any_length(trace)
    else:
        guard_items(trace)


@register("mindspore.nn.cell.Cell")
def guard_cell(trace: Trace) -> None:
    trace, members = trace.under(trace.policy.but(whole=True)), vars(trace.value)
    tables = [name for name in _CHILDREN if name in members]
    unused = [name for name, value in members.items() if _is_unused_table(name, value)]
    if guard_instance(trace, _mindspore()._c_expression.Cell_, (*tables, *unused, *_CACHES)):
        guard_tables(trace, tables, _CHILDREN)
        for name in unused:
            trace.attr("__dict__").item(name).guard_truth()
        _guard_grad_mode(trace)


def _is_unused_table(name: str, value: object) -> bool:
    """A table of hooks is None at first, and becomes an empty dict when the cell runs."""
    return name.startswith("_lazy_") and name not in _CACHES and not value


@register("mindspore.ops.primitive.Primitive")
def guard_primitive(trace: Trace) -> None:
    trace = trace.under(trace.policy.but(whole=True))
    guard_instance(trace, _mindspore()._c_expression.Primitive_)


@register("mindspore._c_expression.typing.Type")
def guard_dtype(trace: Trace) -> None:
    """An equal one need not be the same object."""
    trace.guard_type()
    trace.apply(str).guard_equal()
