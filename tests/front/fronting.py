"""What the tests of the fronts share."""

import sys

import torch


def warmed(host, compiled, *args, **kwargs):
    """The compiled function or module, once this call of it has its front."""
    compiled(*args, **kwargs)
    host.wait()
    compiled(*args, **kwargs)
    return compiled


def watched(compiled, *args, **kwargs):
    """The result of a call, and the names of the Python functions that ran in it."""
    names = []

    def note(frame, event, _):
        if event == "call":
            names.append(frame.f_code.co_name)

    torch._dynamo.eval_frame.skip_code(note.__code__)
    sys.setprofile(note)
    try:
        return compiled(*args, **kwargs), names
    finally:
        sys.setprofile(None)


def by_front(compiled, *args, **kwargs):
    """The result of a call that must skip `compile_wrapper` and the graph's wrappers."""
    result, names = watched(compiled, *args, **kwargs)
    assert not {"_is_skip_guard_eval_unsafe_stance", "runtime_wrapper"} & {*names}, names
    return result


def by_torch(compiled, *args, **kwargs):
    """The result of a call that must go through torch's `compile_wrapper`."""
    result, names = watched(compiled, *args, **kwargs)
    assert "_is_skip_guard_eval_unsafe_stance" in names, names
    return result


def notes(host):
    return [line.note for line in host.report().lines]


def double(x):
    return x * 2


class Scale(torch.nn.Module):
    def __init__(self, weight=2.0):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.full((3,), weight))

    def forward(self, x):
        return x * self.weight
