"""The fields of a Paddle or a MindSpore tensor, as they are now."""

from guardgen.evaluate.frameworks import MindSporeTensor, PaddleTensor
from guardgen.jit.rules.numpy import sizes
from guardgen.spec import arrays
from guardgen.spec.checks import Check


def fields_of(
    whole: PaddleTensor | MindSporeTensor, shard: PaddleTensor | None = None
) -> tuple[Check, ...]:
    local = shard or whole
    return (
        arrays.Dtype((local.field("dtype"),)),
        arrays.Shape(sizes(whole.field("shape"))),
        arrays.Strides(sizes(local.field("strides"))),
        local.field("device") if local.is_allocated() else arrays.Allocated(False),
        arrays.RequiresGrad(whole.field("requires_grad")),
    )
