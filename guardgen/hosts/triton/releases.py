"""The releases of Triton that the launcher stands in for, and how it tells Triton's own code."""

import re
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import triton
from triton.runtime import JITFunction

from guardgen.hosts.report import Untranslatable

_OLDEST, _NEWEST = (3, 6), (3, 9)

# Every global and attribute that a method reads in any of those releases. A fork, or a patch
# release, that reads anything else may depend on something that no guard checks.
_KNOWN_NAMES = {
    "JITFunction.run": """
        RuntimeError _do_compile _pack_args active add_stages_inspection_hook append callable
        compilation compute_cache_key debug device_caches driver fpsan_homomorphic_casts function
        get get_current_device get_current_stream hasattr instrumentation_mode items knobs
        launch_enter_hook launch_exit_hook launch_metadata len object packed_metadata
        pre_run_hooks result run runtime used_global_vals values
    """,
    "Autotuner.run": """
        JITFunction __name__ _bench all_kwargs append arg_names autotuning base_fn bench_time
        best_config builtins cache cache_results check_disk_cache configs configs_timings dict
        dtype fn get getattr hasattr isinstance items keys knobs len listener min nargs pre_hook
        print prune_configs run str time tuple zip
    """,
    "Heuristics.run": "arg_names dict fn items run values zip",
    "Config.all_kwargs": "ir_override kwargs maxnreg num_ctas num_stages num_warps",
    "KernelInterface.__getitem__": "run",
    "CompiledKernel.launch_metadata": """
        ASTSource LazyDict _init_handles add arg_names fn function isinstance knobs
        launch_enter_hook launch_metadata metadata name runtime src zip
    """,
    "CudaLauncher.__call__": """
        GSAN_PER_DEVICE_STATE_STRIDE RuntimeError _allocation _allocator _profile_allocator
        _stream_sync active allocate_default_profile_scratch arg_annotations driver experimental
        get get_current_device get_device_rank get_global_state_pointer get_launch_state
        global_scratch_align global_scratch_size gsan gsan_enabled has_profile_allocator
        is_stream_capturing kernel_signature launch launch_cooperative_grid launch_pdl num_ctas
        profile_scratch_align profile_scratch_size runtime synchronize_launch_stream triton
        triton.experimental.gsan._allocator triton.experimental.gsan._stream_sync utils
    """,
}

CURE = f"install a release of Triton from {'{}.{}'.format(*_OLDEST)} to {'{}.{}'.format(*_NEWEST)}"


def check_release() -> None:
    """Raises Untranslatable unless launches go through code that the launcher knows."""
    release = tuple(map(int, re.findall(r"\d+", triton.__version__)[:2]))
    if not _OLDEST <= release <= _NEWEST:
        raise Untranslatable(f"Triton {triton.__version__} is not supported")
    if not is_known(JITFunction.run):
        raise Untranslatable("JITFunction.run has been changed, by a fork of Triton or by a patch")


def is_known(method: Any) -> bool:
    """Whether this is one of Triton's own methods above, as the supported releases have it."""
    if type(method) is not FunctionType or hasattr(method, "__wrapped__"):
        return False
    known = _KNOWN_NAMES.get(method.__qualname__, "").split()
    is_tritons = method.__globals__.get("__name__", "").startswith("triton.")
    return is_tritons and bool(known) and set(_names_in(method.__code__)).issubset(known)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
