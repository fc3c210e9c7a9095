"""One cache entry, and the root that Dynamo's lookup runs for it.

The entry's wrapper keeps Dynamo's tree, so everything that Dynamo does from Python goes on as it
did. Only the lookup is given our root, whose one leaf asks the tree until the gate is built.
"""

from __future__ import annotations

import dataclasses
import functools
import weakref
from collections.abc import Callable
from types import CodeType
from typing import Any

from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.eval_frame import skip_code
from torch._dynamo.guards import GuardManagerWrapper

from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo.extensions import GATE, HANDBACK
from guardgen.hosts.dynamo.gate import Gate, packed
from guardgen.hosts.dynamo.state import ThreadState
from guardgen.hosts.report import Record


class Switch(functools.partial[Any]):
    """A native callable that can be pointed at another."""

    def point_at(self, function: Callable[..., Any], *args: Any) -> None:
        self.__setstate__((function, args, None, None))  # type: ignore[attr-defined]


class Site:
    """The entries that the same lookups reach: of one function, back end and region."""

    def __init__(self, code: CodeType, region: int) -> None:
        self.code, self.region = weakref.ref(code), region
        self.gates: list[Gate] = []


class Entry:
    """It lives on the wrapper, which Dynamo may keep for ever. So `drop` lets go of all it has.

    `holds(frame_locals)` is true only if Dynamo would accept the call, and while this is replaced.
    """

    def __init__(
        self, tree: Any, site: Site, record: Record, operands: Operands, state: ThreadState
    ) -> None:
        self.tree, self.site, self._ask_tree = tree, site, tree.check
        self.record: Record | None = record
        self.operands: Operands | None = operands
        self.gate: Gate | None = None
        self.holds, self._answer = Switch(_never), Switch(self._ask_tree)
        self._state: ThreadState | None = state
        self._root = RootGuardManager()
        self._root.add_lambda_guard(self._answer, ["guardgen"], None)

    def offer(self, wrapper: Any, guarded_code: Any, when_cached: Callable[[], None]) -> Any:
        """What to give Dynamo for it to make a cache entry that runs our root."""
        number = _FrameNumber(guarded_code.compile_id.frame_id)
        number.on_drop = self.drop
        compile_id = dataclasses.replace(guarded_code.compile_id, frame_id=number)
        offered = dataclasses.replace(guarded_code, compile_id=compile_id)
        wrapper.guardgen_offer = self._root, when_cached
        wrapper.__class__ = _Offering
        return offered

    def replace(self, guards: Any, give_up: Callable[[], object]) -> None:
        """Have lookups run the generated functions, unless Dynamo has dropped the entry."""
        record, state = self.record, self._state
        if record is None or record.spec is None or state is None:
            return
        verdict, refuter = (getattr(guards, frame.name) for frame in record.spec.frames)
        self.gate = gate = Gate(
            verdict=verdict,
            refuter=refuter,
            tree=self._ask_tree,
            global_state=state.global_state,
            judges=tuple(state.judges),
            hooks_judge=state.hooks_judge,
            keys_judge=state.keys_judge,
            siblings=self.site.gates,
            give_up=give_up,
            words=packed(state.words),
            counts=memoryview(record.counts),
        )
        self._answer.point_at(GATE.load().decide, gate)
        self.holds.point_at(GATE.load().vouch, gate)
        gate.join()
        if self.record is None:  # dropped meanwhile
            self.restore()

    def watch(self, audit: Callable[..., bool]) -> None:
        """Have every answer go through `audit(function, gate, frame_locals)`."""
        if gate := self.gate:
            self._answer.point_at(audit, GATE.load().decide, gate)
            self.holds.point_at(audit, GATE.load().vouch, gate)

    def restore(self) -> None:
        """Have Dynamo's tree answer from now on."""
        gate, self.gate = self.gate, None
        if gate:
            gate.close()
        self._answer.point_at(self._ask_tree)
        self.holds.point_at(_never)

    def hand_back(self) -> None:
        """Take our root out of the lookup too. This waits for a build, so is for the background."""
        native, sample = HANDBACK.load(), compile("None", "", "eval")
        skip_code(sample)
        if code := self.site.code():
            native.hand_back(sample, code, self._root, self.tree)

    def drop(self) -> None:
        self.record = self.operands = self._state = None
        self.restore()


def _never(frame_locals: dict[str, Any]) -> bool:
    return False


class _Offering(GuardManagerWrapper):  # type: ignore[misc]
    """A wrapper whose `root` is ours for one read, by which Dynamo makes its cache entry."""

    @property
    def root(self) -> Any:
        self.__class__ = GuardManagerWrapper
        root, when_cached = self.__dict__.pop("guardgen_offer")
        when_cached()
        return root


class _FrameNumber(int):
    """Part of a compile id that only Dynamo's cache entry holds, and so goes when that does."""

    on_drop: Callable[[], None]

    def __del__(self) -> None:
        self.on_drop()

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)
