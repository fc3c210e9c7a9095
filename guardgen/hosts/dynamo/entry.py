"""One cache entry, and the root that stands in for its tree.

The entry's wrapper keeps Dynamo's tree, so everything that Dynamo does from Python goes on as it
did. Only the pointer that the lookup follows is changed.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from importlib import resources
from types import ModuleType
from typing import Any

import torch
from torch._C._dynamo.guards import RootGuardManager

from guardgen.build.cache import load_built
from guardgen.build.toolchain import torch_recipe
from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo.recording import Call
from guardgen.hosts.report import Record

_NO_HOOKS = "top_saved_tensors_hooks ids == None"


@functools.cache
def native() -> ModuleType:
    source = resources.files(__package__).joinpath("gate.cpp").read_text("utf-8")
    return load_built("guardgen_gate", torch_recipe("gate.cpp", source))


class Referee:
    """Dynamo's own tree, asked from inside another root, where `__torch_function__` is off."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        self._state = torch._C._get_torch_function_state()
        self.calls = 0

    def __call__(self, frame_locals: dict[str, Any]) -> bool:
        self.calls += 1
        torch._C._set_torch_function_state(self._state)  # the outer root restores its own
        return bool(self.tree.check(frame_locals))


class Entry:
    """It lives on the wrapper, and no longer."""

    def __init__(
        self, wrapper: Any, record: Record, operands: Operands, root_leaves: list[Call]
    ) -> None:
        self.record, self.operands = record, operands
        self.referee = Referee(wrapper.root)
        self.root = RootGuardManager()
        self._wrapper = weakref.ref(wrapper)
        self._roots = [wrapper.root]  # the last is in use, and a thread may still be in the others
        self._hooks_guard = None
        self._keys = (
            torch._C._dispatch_tls_local_include_set().raw_repr(),
            torch._C._dispatch_tls_local_exclude_set().raw_repr(),
        )
        for leaf in root_leaves:
            if leaf.name == "add_lambda_guard" and _NO_HOOKS in leaf.args[1][0]:
                self._hooks_guard = leaf.args[0]  # which the gate runs only if there are hooks
            else:
                leaf.repeat_on(self.root)

    @property
    def is_replaced(self) -> bool:
        return self._roots[-1] is not self.referee.tree

    def complete(self, verdict: Callable[[Any], int | None]) -> None:
        """Put the generated function behind the checks of global state."""
        gate = native().gate(verdict, self.referee, self._hooks_guard, *self._keys)
        self.root.add_epilogue_lambda_guard(gate, ["guardgen"], None)

    def use(self, root: Any) -> None:
        """Have lookups run this root. Nothing happens if Dynamo has dropped the entry."""
        wrapper = self._wrapper()
        if wrapper is not None and native().repoint(wrapper, self._roots[-1], root):
            self._roots.append(root)

    def restore(self) -> None:
        if self.is_replaced:
            self.use(self.referee.tree)

    def disagreement(self, frame_locals: dict[str, Any], ours: bool) -> str | None:
        """What Dynamo's tree makes of the call, if that is not our answer.

        Its quick check passes over tensors in unchanged dicts, so the thorough one has a say too.
        """
        tree = self.referee.tree
        if tree.check(frame_locals) == ours:
            return None
        thorough = tree.check_verbose(frame_locals)
        if ours:
            return f"Dynamo rejects a call that guardgen accepts: {thorough.verbose_code_parts}"
        return "Dynamo accepts a call that guardgen rejects" if thorough.result else None
