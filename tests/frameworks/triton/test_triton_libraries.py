"""The kernels of Liger and flash-linear-attention, as their own operators launch them."""

import sys
from unittest import mock

import pytest
import torch
from triton.runtime import Autotuner, KernelInterface


def launches_of(operator):
    """The operator's launches, forward and backward, with their tensors kept for a replay."""
    calls, subscript = [], KernelInterface.__getitem__

    def noting(kernel, grid):
        def launch(*args, **kwargs):
            layer = kernel
            while isinstance(layer, KernelInterface):
                if isinstance(layer, Autotuner):
                    layer.configs, layer.cache_results = layer.configs[:2], False
                layer = layer.fn
            calls.append(lambda: kernel[grid](*args, **kwargs))
            return subscript(kernel, grid)(*args, **kwargs)

        return launch

    with mock.patch.object(KernelInterface, "__getitem__", noting):
        result = operator()
        result = result[0] if isinstance(result, tuple) else result
        if result.requires_grad:
            result.backward(torch.ones_like(result))
    assert calls
    return calls


def ones(*shape):
    return torch.ones(shape, requires_grad=True)


LIGER = {
    "rms_norm": lambda: (ones(4, 64), ones(64), 1e-6),
    "swiglu": lambda: (ones(4, 64), ones(4, 64)),
    "softmax": lambda: (ones(4, 64),),
    "cross_entropy": lambda: (ones(4, 64) * 1, torch.zeros(4, dtype=torch.long)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LIGER)
def test_liger(compare, name):
    from liger_kernel.transformers import functional

    calls = launches_of(lambda: getattr(functional, f"liger_{name}")(*LIGER[name]()))
    compare(lambda launch: [launch(call)[0] or 1 / 0 for call in calls])


def fla_operators():
    """As it is imported, it asks torch about the GPU."""
    answers = {
        "get_device_name": lambda *_: "NVIDIA H100",
        "get_device_capability": lambda *_: (9, 0),
    }
    with mock.patch.multiple(torch.cuda, **answers):
        from fla.modules.norm.l2norm import l2norm
        from fla.ops.simple_gla import fused_recurrent_simple_gla
        from fla.ops.utils import chunk_local_cumsum

    return {
        "l2norm": lambda: l2norm(ones(4, 64)),
        "cumsum": lambda: chunk_local_cumsum(torch.ones(1, 64, 2), 16),
        "recurrent": lambda: fused_recurrent_simple_gla(*[torch.ones(1, 8, 2, 16)] * 3),
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["l2norm", "cumsum", "recurrent"])
def test_flash_linear_attention(compare, name, monkeypatch):
    """It wraps `Autotuner.run`, which is undone here for the other tests."""
    monkeypatch.setattr(Autotuner, "run", Autotuner.run)
    calls = launches_of(fla_operators()[name])
    sys.modules["fla.utils.env"].serialize_autotune()
    compare(lambda launch: [launch(call)[0] or 1 / 0 for call in calls])
