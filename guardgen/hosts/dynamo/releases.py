"""All that differs between the releases of torch. docs/dynamo.md says how to add one."""

import re
import sysconfig
from typing import Any

import torch

OLDEST, NEWEST = (2, 11), (2, 16)
USE_A_KNOWN_ONE = "upgrade guardgen, or use torch {}.{}".format(*NEWEST)

_FOR_DEBUGGING = ("verbose_code_parts", "user_stack")
_TENSOR = ("value", "sizes", "strides", "tensor_name", *_FOR_DEBUGGING, "pytype", "dispatch_keys")

_SIGNATURES: dict[str, list[tuple[str, ...]]] = {
    name: [(*own, *_FOR_DEBUGGING)]
    for name, own in {
        "add_autograd_saved_tensors_hooks_guard": ["inlined_type"],  # from 2.16; a lambda before
        "add_default_device_guard": [],
        "add_dict_contains_guard": ["contains", "key"],
        "add_dict_length_check_guard": ["length"],
        "add_dimension_marking_guard": ["expected", "absent", "dependent"],  # from 2.13
        "add_dual_level_match_guard": ["level"],
        "add_equals_match_guard": ["value"],
        "add_false_match_guard": [],
        "add_global_state_guard": ["state"],
        "add_id_match_guard": ["address"],
        "add_lambda_guard": ["function"],
        "add_length_check_guard": ["length"],
        "add_mapping_keys_guard": ["value"],
        "add_no_hasattr_guard": ["name"],
        "add_none_match_guard": [],
        "add_not_none_guard": [],
        "add_ordered_dict_order_guard": ["order"],  # from 2.16
        "add_set_contains_guard": ["contains", "key"],
        "add_torch_function_mode_stack_guard": ["modes"],
        "add_true_match_guard": [],
        "add_type_match_guard": ["address"],
    }.items()
} | {"add_tensor_match_guard": [_TENSOR, (*_TENSOR, "device_index_is_current")]}  # from 2.15
"""The parameters of the leaves that are translated. torch judges any other leaf itself.

Where releases disagree on what a leaf accepts, its translation takes only what they all do. The
later ones tell zeros and NaNs apart by their sign, and ignore the `__len__` of a set's subclass.
"""

ACCESSOR_PARAMETERS = frozenset(
    {"source", "example_value", "guard_manager_enum", "key", "attr", "index", "idx"}
    | {"global_name", "python_lambda", "f_globals"}
)

# How the descriptions begin of the lambdas whose meaning is known.
NO_SAVED_TENSORS_HOOKS = "torch._functorch.aot_autograd.utils.top_saved_tensors_hooks ids == None"
NO_ANNOTATION = "torch.fx.traceback._get_current_annotation() == None"  # from 2.16
DTENSOR_SPEC = "__dtensor_spec_"


def arguments(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | None:
    """A leaf's arguments by name. None if no known release adds it in this way."""
    for names in _SIGNATURES.get(name, ()):
        if len(args) <= len(names) and set(names[len(args) :]) == set(kwargs):
            return dict(zip(names, args, strict=False)) | kwargs
    return None


def region_being_compiled() -> int:
    """From 2.13, `isolate_recompiles` keeps some of a function's entries apart from the rest."""
    region: int = getattr(
        torch._C._dynamo.eval_frame, "get_eval_frame_isolate_recompiles_id", int
    )()
    return region


def is_newer_than_known() -> bool:
    return _release() > NEWEST


def why_unsupported() -> tuple[str, str] | None:
    """The reason, and its cure."""
    if _release() < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        return f"guardgen needs torch {oldest} or later, not {torch.__version__}", "upgrade torch"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "guardgen does not replace guards on a free-threaded Python", "use one with the GIL"
    return None


def _release() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
