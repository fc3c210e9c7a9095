"""Taking a distributed tensor apart. Each function raises for a tensor that is not one."""

import sys
from typing import Any


def torch_parts(tensor: Any, subclasses: bool) -> tuple[Any, tuple[int, ...], bool]:
    """This process's shard, and the whole tensor's shape and `requires_grad`."""
    plain = getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", None)
    if not plain or not (issubclass(type(tensor), plain) if subclasses else type(tensor) is plain):
        raise TypeError("not a DTensor")
    native = sys.modules["torch"]._C
    with native.DisableTorchFunction():
        shape = tuple(native.TensorBase.size(tensor))
        requires_grad = native.TensorBase.requires_grad.__get__(tensor)
    return plain._local_tensor.__get__(tensor), shape, requires_grad


def torch_mesh(tensor: Any) -> str:
    """The ranks, as a spec writes them."""
    spec = sys.modules["torch.distributed.tensor"].DTensor._spec.__get__(tensor)
    return str(spec.mesh.mesh.tolist())


def torch_placements(tensor: Any) -> str:
    """The placements, as a spec writes them. One that a spec has no name for keeps its repr."""
    module = sys.modules["torch.distributed.tensor"]
    names = []
    for placement in module.DTensor._spec.__get__(tensor).placements:
        if type(placement) is module.Shard:
            names.append(f"shard({placement.dim})")
        elif type(placement) is module.Partial:
            names.append(f"partial({placement.reduce_op})")
        else:
            names.append("replicate" if type(placement) is module.Replicate else repr(placement))
    return "[" + ", ".join(names) + "]"


def paddle_parts(tensor: Any, subclasses: bool) -> tuple[Any, tuple[int, ...], bool]:
    """This process's shard, and the whole tensor's shape and `requires_grad`."""
    paddle = sys.modules["paddle"]
    base, kind = paddle.Tensor, type(tensor)
    is_plain = kind is base or kind is paddle.base.framework.EagerParamBase
    if not (is_plain or (subclasses and issubclass(kind, base))) or not base.is_dist(tensor):
        raise TypeError("not a distributed Paddle tensor")
    shape = tuple(base.shape.__get__(tensor))
    return base._local_value(tensor), shape, not base.stop_gradient.__get__(tensor)


def paddle_mesh(tensor: Any) -> str:
    """The ranks, as a spec writes them."""
    mesh = sys.modules["paddle"].Tensor.process_mesh.__get__(tensor)
    ranks = mesh.process_ids
    for size in reversed(mesh.shape[1:]):
        ranks = [ranks[start : start + size] for start in range(0, len(ranks), size)]
    return str(ranks)


def paddle_placements(tensor: Any) -> str:
    """The placements, as a spec writes them. One that a spec has no name for keeps its repr."""
    names = []
    for placement in sys.modules["paddle"].Tensor.placements.__get__(tensor):
        if placement.is_partial():
            reduction = placement.reduce_type().name.removeprefix("kRed").lower()
            names.append("partial(" + reduction.replace("prod", "product") + ")")
        elif placement.is_replicated():
            names.append("replicate")
        elif placement.get_split_factor() == 1 and placement.get_co_shard_order() == 0:
            names.append(f"shard({placement.get_dim()})")
        else:
            names.append(repr(placement))
    return "[" + ", ".join(names) + "]"


def jax_parts(array: Any, subclasses: bool) -> tuple[Any, tuple[int, ...], bool]:
    """This process's first shard, and the whole array's shape. JAX tracks no gradient."""
    jax = sys.modules["jax"]
    is_array = type(array) is jax._src.array.ArrayImpl
    if not is_array or type(array.sharding) is not jax.sharding.NamedSharding:
        raise TypeError("not a JAX array with a NamedSharding")
    return array.addressable_data(0), array.shape, False


def jax_mesh(array: Any) -> str:
    """The ids of the devices, as a spec writes them."""
    return str(array.sharding.mesh.device_ids.tolist())


def jax_placements(array: Any) -> str:
    """The placements, as a spec writes them. What a spec has no name for keeps its repr."""
    axes, spec = array.sharding.mesh.axis_names, array.sharding.spec
    names = dict.fromkeys(axes, "replicate") | dict.fromkeys(spec.unreduced, "partial(sum)")
    for dimension, along in enumerate(spec):
        along = along if type(along) is tuple else () if along is None else (along,)
        if list(along) != [axis for axis in axes if axis in along]:  # not in the mesh's order
            return repr(spec)
        names |= dict.fromkeys(along, f"shard({dimension})")
    return "[" + ", ".join(names.values()) + "]"
