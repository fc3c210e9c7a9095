"""Dynamo's C++ guard trees, built by hand."""

from typing import Any

import torch
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.guards import GuardManagerType


def item(manager: Any, key: Any, value: Any) -> Any:
    return manager.dict_getitem_manager(key, str(key), value, GuardManagerType.GUARD_MANAGER)


def match_tensor(manager: Any, tensor: torch.Tensor) -> None:
    """Type, dtype, device, shape, strides and requires_grad."""
    sizes, strides, keys = (
        list(tensor.shape),
        list(tensor.stride()),
        torch._C._dispatch_keys(tensor),
    )
    manager.add_tensor_match_guard(tensor, sizes, strides, "", [""], None, type(tensor), keys)


def tree_for(arguments: dict[str, Any]) -> Any:
    """A tree that pins each tensor's metadata and each other value. It checks a dict of them."""
    root = RootGuardManager()
    for name, value in arguments.items():
        manager = item(root, name, value)
        if isinstance(value, torch.Tensor):
            match_tensor(manager, value)
        else:
            manager.add_equals_match_guard(value, [""], None)
    return root
