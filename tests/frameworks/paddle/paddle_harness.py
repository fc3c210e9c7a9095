"""Run functions under SOT, and see which cache entry each call takes."""

import numpy as np
import paddle
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache

CACHE = OpcodeExecutorCache()


def static(function):
    return paddle.jit.to_static(function, full_graph=False)


def ones(*shape, dtype="float32"):
    return paddle.ones(shape, dtype)


def assert_same(actual, expected):
    """Zeros differ by their sign."""
    actual, expected = actual.numpy(), expected.numpy()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
    if actual.dtype.kind == "f":
        assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()


class Subject:
    """A function under SOT. A call must equal eager, and says whether it was a cache hit."""

    def __init__(self, function):
        self.eager, self.compiled = function, static(function)

    def __call__(self, *args):
        before = CACHE.translate_count
        assert_same(self.compiled(*args), self.eager(*args))
        return CACHE.translate_count == before

    def hits(self, *calls):
        return [self(*args) for args in calls]


def on_frame(function, args, probe):
    """`probe(frame)`, on the live frame of a call. That frame must not outlive the probe."""
    found = []

    def callback(frame):
        if frame.f_code is function.__code__:
            found.append(probe(frame))
        return paddle.jit.sot.opcode_translator.custom_code.CustomCode(None, True)

    paddle.framework.core.set_eval_frame(callback)
    try:
        function(*args)
    finally:
        paddle.framework.core.set_eval_frame(None)
    return found[0]
