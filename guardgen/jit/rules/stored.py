"""The fields of a Paddle or a MindSpore tensor, as they are now."""

from guardgen.evaluate.described import Described
from guardgen.jit.rules.numpy import sizes
from guardgen.spec import arrays
from guardgen.spec.checks import Check


def fields_of(whole: Described, shard: Described | None = None) -> tuple[Check, ...]:
    local = shard or whole
    return (
        arrays.Dtype((local.dtype_name(),)),
        arrays.Shape(sizes(whole.field("shape"))),
        arrays.Strides(sizes(local.field("strides"))),
        _device(local) if local.field("allocated") else arrays.Allocated(False),
        arrays.RequiresGrad(whole.field("requires_grad")),
    )


def _device(tensor: Described) -> arrays.Device:
    kind, _, index = tensor.device().partition(":")
    return arrays.Device(kind, int(index) if index else None)
