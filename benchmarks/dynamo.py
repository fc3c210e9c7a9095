"""Dynamo's C++ guard trees, built by hand."""

from typing import Any

import torch
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.guards import GuardManagerType

from benchmarks.transformer import HOOKS, settings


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
        elif isinstance(value, torch.nn.Module):
            match_module(manager, value)
        else:
            manager.add_equals_match_guard(value, [""], None)
    return root


def match_module(manager: Any, module: torch.nn.Module) -> None:
    """The checks of `module_checks`, reached as Dynamo reaches them: through the dicts."""
    manager.add_type_match_guard(id(type(module)), [""], None)
    own = manager.get_generic_dict_manager("", vars(module), GuardManagerType.GUARD_MANAGER)
    item(own, "training", module.training).add_false_match_guard([""], None)
    for name in HOOKS:
        item(own, name, getattr(module, name)).add_dict_length_check_guard(0, [""], None)
    for name, value in settings(module).items():
        item(own, name, value).add_equals_match_guard(value, [""], None)
    for kind, match in (("_parameters", match_tensor), ("_modules", match_module)):
        children = getattr(module, kind)
        for name, child in children.items():
            match(item(item(own, kind, children), name, child), child)
