"""From the leaves at the root of a tree, which are about the thread and not the locals, to checks.

In the usual state most of them come to one read. Any other is left to torch.
"""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.guards import GuardManagerType

from guardgen.hosts.dynamo import releases
from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.gate import Judge, Words
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.hosts.dynamo.recording import Call
from guardgen.spec import checks

_Key = torch._C.DispatchKey
_MASKED_BY_SOME_MODES = (_Key.Python, _Key.PythonTLSSnapshot, _Key.PythonDispatcher)
_NO_THREAD_HAS_THESE = 2**64 - 1


class ThreadState:
    """What an entry asks of the thread. Make it while the state is the one that Dynamo saw."""

    def __init__(self, key_sets: Iterable[Any]) -> None:
        self.global_state: Callable[[], bool] | None = None
        self.judges: list[Judge] = []
        self.hooks_judge: Judge | None = None
        self.keys_judge = _keys_judge(tuple(key_sets))
        included = torch._C._dispatch_tls_local_include_set()
        is_masked = any(map(included.has, _MASKED_BY_SOME_MODES))  # which the gate cannot tell
        self.words = Words(
            included=_NO_THREAD_HAS_THESE if is_masked else included.raw_repr(),
            excluded=torch._C._dispatch_tls_local_exclude_set().raw_repr(),
            grad_mode=torch.is_grad_enabled(),
            wants_no_modes=False,
        )

    def translate(self, leaf: Call, module: Callable[[Any], Place], externs: Externs) -> None:
        """`module` gives the place of a module, for what the spec itself can read."""

        def variable(owner: str, name: str) -> Place:
            found = sys.modules[owner]
            return module(found).step(f".{name}", getattr(found, name), exact=False)

        match leaf.name, None if releases.is_newer_than_known() else leaf.arguments:
            case "add_global_state_guard", {"state": state} if not self.global_state:
                self.global_state = state.check
            case "add_torch_function_mode_stack_guard", {"modes": []}:
                self.words = self.words._replace(wants_no_modes=True)
            case "add_default_device_guard", {} if torch.utils._device.CURRENT_DEVICE is None:
                variable("torch.utils._device", "CURRENT_DEVICE").require(checks.Is(parse("None")))
            case "add_dual_level_match_guard", {"level": level}:
                place = variable("torch.autograd.forward_ad", "_current_level")
                place.require(checks.Equals(externs.operand(level)))
            case _, {} if leaf.says(releases.NO_ANNOTATION):
                place = variable("torch.fx.traceback", "current_meta")
                externs.pin_type(place)
                place.require(checks.Lacks((externs.operand("custom"),)), exact=False)
            case _, {} if leaf.says(releases.NO_SAVED_TENSORS_HOOKS) and not self.hooks_judge:
                self.hooks_judge = _judge(leaf)
            case _:
                self.judges.append(_judge(leaf))


def _judge(leaf: Call) -> Judge:
    if function := leaf.function:
        return function
    leaf.repeat_on(root := RootGuardManager())
    judge: Judge = root.check
    return judge


def _keys_judge(key_sets: tuple[Any, ...]) -> Callable[[], bool]:
    """Dynamo compares a tensor's dispatch keys as the thread modifies them, and we as they are."""
    root = RootGuardManager()
    for index, keys in enumerate(key_sets):
        item = root.tuple_getitem_manager(index, "", None, GuardManagerType.GUARD_MANAGER)
        item.add_dispatch_key_set_guard(keys, [], None)
    return functools.partial(root.check, key_sets)
