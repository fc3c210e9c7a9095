"""Guards under which Triton gives a call the same key, and finds the kernel's globals unchanged.

A guard may tell apart two values that Triton does not. That costs an entry, and is never wrong.
"""

import dataclasses
import enum
import functools
import inspect
import numbers
import sys
from bisect import bisect
from collections.abc import Mapping
from typing import Any

from triton._C.libtriton import native_specialize_impl as specialize
from triton.language import constexpr, dtype
from triton.runtime.jit import JITCallable

from guardgen.guards import Builder, Trace
from guardgen.guards.externs import Externs
from guardgen.guards.plain import is_plain
from guardgen.hosts.report import Untranslatable
from guardgen.spec import arrays, checks
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

# An int is an i64, i32, i64 or u64 as it lies between these limits, and beyond them an error.
_LIMITS = (-(2**63), -(2**31), 2**31, 2**63, 2**64)
_parsed = functools.lru_cache(maxsize=4096)(Expression.parse)


class Kind(enum.Enum):
    """The guards on two values of one kind differ only in constants, unless that is OTHER."""

    TENSOR = enum.auto()
    INT = enum.auto()
    ANY_INT = enum.auto()  # which is not specialised
    CONSTANT_INT = enum.auto()
    BOOL = enum.auto()
    FLOAT = enum.auto()
    NONE = enum.auto()
    OTHER = enum.auto()


_KINDS_OF_CONSTANT = {int: Kind.CONSTANT_INT, bool: Kind.BOOL, type(None): Kind.NONE}


def builder_for(name: str, arguments: Mapping[str, Any], pool: Externs | None = None) -> Builder:
    """For a function of this name that takes these arguments by position."""
    function: Any = lambda: None  # noqa: E731
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    function.__signature__ = inspect.Signature([inspect.Parameter(p, kind) for p in arguments])
    function.__name__ = name
    return Builder(function, tuple(arguments.values()), pool=pool)


def guard_parameter(
    trace: Trace, parameter: Any, specialization: tuple[Any, Any], backend: Any
) -> Kind:
    """`specialization` is Triton's for this value: its type, and what else is assumed, or None."""
    type_name, assumed = specialization
    if type_name == "constexpr" and (parameter.is_constexpr or trace.value != 1):
        return guard_constant(trace)
    return _guard_argument(trace, backend, is_specialized=assumed is not None)


def guard_sample(trace: Trace, kind: Kind) -> None:
    """Guard a scalar as one of this kind."""
    if kind is Kind.CONSTANT_INT:
        guard_constant(trace)
    else:
        _guard_argument(trace, None, is_specialized=kind is not Kind.ANY_INT)


def _guard_argument(trace: Trace, backend: Any, is_specialized: bool = True) -> Kind:
    value = trace.value
    if type(value) is int:
        _guard_int(trace, is_specialized)
        return Kind.INT if is_specialized else Kind.ANY_INT
    if type(value) is float:
        trace.guard_type()
        return Kind.FLOAT
    if value is None or isinstance(value, bool | constexpr | JITCallable):
        return guard_constant(trace)
    if _guard_tensor(trace, backend, is_specialized):
        return Kind.TENSOR if is_specialized else Kind.OTHER
    if isinstance(value, tuple):
        for item in _items(trace):
            _guard_argument(item, backend)
    else:  # descriptors, wrappers, subclasses, and tensors about which the back end has a say
        answer = trace.builder.call(specialize, backend, trace, False, True, True)
        if not is_plain(answer.value):
            raise Untranslatable(f"`{trace.path}` is a {type(value).__name__}")
        answer.guard_equal()
    return Kind.OTHER


def _guard_int(trace: Trace, is_specialized: bool) -> None:
    trace.guard_type()
    if is_specialized:
        _guard_answer(trace, "{} == 1", trace.value == 1)
        _guard_answer(trace, "{} % 16 == 0", trace.value % 16 == 0)
    place = bisect(_LIMITS, trace.value, 1, len(_LIMITS) - 1)
    trace.builder.add(_parsed(f"{_LIMITS[place - 1]} <= {trace.source.text} < {_LIMITS[place]}"))


def _guard_answer(trace: Trace, question: str, answer: bool) -> None:
    """The question is a source, and not a condition, so that both answers share one build."""
    source = _parsed(question.format(trace.source.text))
    trace.builder.add(Guard(source, (checks.Equals(_parsed(repr(answer))),)))


def _guard_tensor(trace: Trace, backend: Any, is_specialized: bool) -> bool:
    """False unless it is a plain tensor that the `torch` check can say everything about."""
    torch, tensor = sys.modules.get("torch"), trace.value
    if not torch or type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        return False
    is_dense = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_meta)
    if not is_dense or tensor.is_conj() or tensor.is_neg():
        return False
    if tensor.numel() and not tensor.data_ptr():
        return False
    if is_specialized and not backend.supports_native_tensor_specialization:
        return False
    trace.check(arrays.Torch((arrays.Dtype((str(tensor.dtype).removeprefix("torch."),)),)))
    if is_specialized:
        _guard_answer(trace, "{}.data_ptr() % 16 == 0", tensor.data_ptr() % 16 == 0)
    return True


def guard_constant(trace: Trace) -> Kind:
    """A value that is itself in the key: a `constexpr` argument, a launch option, or the device."""
    value = trace.value
    if type(value) is bool:
        _guard_answer(trace, "{}", value)
    elif is_plain(value):
        trace.guard_equal()
    elif isinstance(value, tuple) or type(value) is list:
        for item in _items(trace):
            guard_constant(item)
    elif type(value) is dict:
        trace.guard_type()
        trace.guard_keys()
        for key in value:
            guard_constant(trace.item(key))
    elif type(value) in (constexpr, dtype):
        trace.guard_type()
        guard_constant(trace.attr("value" if type(value) is constexpr else "name"))
    elif isinstance(value, JITCallable):
        trace.guard_identity()
        guard_constant(trace.attr("hash"))
    elif isinstance(value, enum.Enum) or _is_hashed_by_identity(value):
        trace.guard_identity()
    elif isinstance(value, dtype | numbers.Number) or _is_frozen_dataclass(value):
        trace.guard_equal()
    else:
        raise Untranslatable(f"`{trace.path}` is a {type(value).__name__}, which may change")
    return _KINDS_OF_CONSTANT.get(type(value), Kind.OTHER)


def guard_globals(builder: Builder, kernel: Any) -> None:
    """`run` raises if a global differs from the copy that the kernel was compiled with."""
    for (name, _), (copy, namespace) in kernel.used_global_vals.items():
        now = builder.constant(namespace, "G").item(name)
        if is_plain(now.value.value if type(now.value) is constexpr else now.value):
            guard_constant(now)
        else:
            builder.operation("now != copy", now=now, copy=copy).guard_truth()


def _items(trace: Trace) -> list[Trace]:
    trace.guard_type()
    trace.guard_length()
    return [trace.item(index) for index in range(len(trace.value))]


def _is_hashed_by_identity(value: Any) -> bool:
    return inspect.getattr_static(type(value), "__hash__") is object.__hash__


def _is_frozen_dataclass(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and bool(value.__dataclass_params__.frozen)  # type: ignore[union-attr]
