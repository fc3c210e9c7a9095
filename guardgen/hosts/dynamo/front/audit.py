"""Check a front against torch's own path, which is run as far as the graph and stopped there."""

import threading
from collections.abc import Callable, MutableSequence
from typing import Any

import torch
from torch._dynamo.eval_frame import skip_code

from guardgen.errors import AuditError
from guardgen.hosts.report import CALLS


class _Reached(BaseException):
    """Its arguments are the graph and the graph's inputs."""


class _Thread(threading.local):
    is_rehearsing = False


_thread = _Thread()


def stopping(counts: MutableSequence[int], graph: Callable[..., Any]) -> Callable[..., Any]:
    """What Dynamo's bytecode calls under an audit."""

    def call(*inputs: Any) -> Any:
        if _thread.is_rehearsing:
            counts[CALLS] -= 1  # the front has counted this lookup already
            raise _Reached(graph, inputs)
        return graph(*inputs)

    skip_code(call.__code__)
    return call


def rehearse(enter_graph: Any, inputs: list[Any], stock: Any, /, *args: Any, **kwargs: Any) -> None:
    """Raise unless `stock` takes these arguments to the same graph, with the same inputs."""
    _thread.is_rehearsing = True
    try:
        stock(*args, **kwargs)
    except _Reached as reached:
        graph, expected = reached.args
    else:
        raise AuditError("a front accepts a call for which torch runs no such graph")
    finally:
        _thread.is_rehearsing = False
    if graph is not enter_graph.__self__:
        raise AuditError("a front accepts a call for which torch runs another graph")
    if len(inputs) != len(expected) or not all(map(_is_same, inputs, expected)):
        raise AuditError(f"a front gives a graph {inputs}, where torch gives it {list(expected)}")


def _is_same(ours: Any, theirs: Any) -> bool:
    """A size, a wrapped float or a view such as `x.data` is a new object each time it is read."""
    if ours is theirs or type(ours) is not type(theirs):
        return ours is theirs
    if not isinstance(ours, torch.Tensor):
        return bool(ours == theirs)
    is_alike = ours.dtype == theirs.dtype and ours.shape == theirs.shape
    return is_alike and (ours.is_set_to(theirs) or (not ours.dim() and repr(ours) == repr(theirs)))
