"""Python back end. The peer is a hand-written lambda that makes the same checks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from benchmarks.specs import guard_for, tensor_calls
from benchmarks.timing import Result, versus

_SCAN = """
for x, w, n in tuples:
    for check in checks:
        if check(x, w, n):
            break
"""


def _condition(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        dtype = f"({name}.dtype is np_{value.dtype} or {name}.dtype == np_{value.dtype})"
        return f"type({name}) is ndarray and {dtype} and {name}.shape == {value.shape}"
    if not isinstance(value, torch.Tensor):
        return f"type({name}) is {type(value).__name__} and {name} == {value!r}"
    return (
        "(type({0}) is Tensor or type({0}) is Parameter) and not {0}.is_nested"
        " and {0}.dtype is {1} and {0}.shape == {2} and {0}.stride() == {3} and {0}.is_cpu"
        " and not {0}.requires_grad and not {0}.is_neg()"
        " and {0}.const_data_ptr() > {0}.storage_offset() * {0}.itemsize"
    ).format(name, str(value.dtype).replace(".", "_"), tuple(value.shape), value.stride())


def function_for(call: dict[str, Any], then: Any = None) -> Any:
    """It makes the checks, and gives their outcome or passes the call on to `then`."""
    names = {"ndarray": np.ndarray, "Tensor": torch.Tensor, "Parameter": torch.nn.Parameter}
    names |= {f"np_{name}": np.dtype(name) for name in ("float32", "float64")}
    names |= {f"torch_{name}": getattr(torch, name) for name in ("float32", "bfloat16")}
    body = " and ".join(_condition(name, value) for name, value in call.items())
    parameters = ", ".join(call)
    assert eval(body, names | call)
    if then:
        body = f"(then if {body} else otherwise)({parameters})"
    return eval(f"lambda {parameters}: {body}", names | {"then": then, "otherwise": then})


def _array_calls(count: int) -> list[dict[str, Any]]:
    def array(tensor: torch.Tensor) -> Any:
        return np.zeros(tensor.shape, "float32" if tensor.dtype is torch.float32 else "float64")

    return [call | {"x": array(call["x"]), "w": array(call["w"])} for call in tensor_calls(count)]


def run() -> Iterator[Result]:
    scalars = [{"x": "relu", "w": 0.5, "n": n} for n in range(64)]
    cases = {
        "three scalars": scalars,
        "two arrays and an int": _array_calls(64),
        "two tensors and an int": tensor_calls(64),
    }
    for case, (call, *_) in cases.items():
        names = {"f": guard_for([call], "python"), "check": function_for(call), **call}
        yield versus(f"One entry, {case}", "f(x, w, n)", "check(x, w, n)", names)
    for case, calls in cases.items():
        names = {"f": guard_for(calls, "python"), "checks": list(map(function_for, calls))}
        names |= {"tuples": [tuple(call.values()) for call in calls]}
        ours = "for x, w, n in tuples: f(x, w, n)"
        yield versus(f"64 entries in turn, {case}", ours, _SCAN, names, calls=64)
