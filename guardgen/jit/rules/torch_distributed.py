"""torch's distributed tensors, their placements and meshes, and process groups."""

from typing import Any

from guardgen.jit.builder import Trace
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import guard_attributes
from guardgen.jit.rules.objects import guard_additions, guard_class_of
from guardgen.jit.rules.torch import guard_autograd


@register("torch.distributed.tensor.DTensor")
def guard_dtensor(trace: Trace) -> None:
    if not trace.visit(trace.policy.baked):
        return
    guard_class_of(trace)
    guard_attributes(trace, skip=("_local_tensor", "_spec"))
    trace.apply(_whole).guard_equal()
    for name in ("device_mesh", "placements", "_local_tensor"):
        trace.attr(name).guard()
    guard_autograd(trace)


def _whole(tensor: Any) -> tuple[object, ...]:
    order = repr(getattr(tensor._spec, "shard_order", None))
    return tuple(tensor.shape), tensor.stride(), tensor.requires_grad, order


@register("torch.distributed.device_mesh.DeviceMesh")
def guard_mesh(trace: Trace) -> None:
    """Its ranks and groups are fixed. The rest of it is caches."""
    trace.guard_identity()
    guard_additions(trace)


@register("torch._C._distributed.Placement", "torch.distributed.tensor.placement_types.Placement")
def guard_placement(trace: Trace) -> None:
    trace.guard_type()
    guard_additions(trace)
    trace.guard_repr()


register("torch.distributed.distributed_c10d.ProcessGroup")(Trace.guard_identity)
