"""The native function that answers for one cache entry. gate.cpp has its code.

An entry hits if its generated guards hold. If they do not, but those of a sibling do, it misses,
and the lookup goes on to that sibling. Only if none holds can a wrong miss cause a recompile, so
then the entry misses for a reason that Dynamo shares, or else has Dynamo's tree decide.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from guardgen.hosts.report import CALLS, FALLBACKS

Judge = Callable[[dict[str, Any]], Any]

PATIENCE = 100
"""By how many an entry's fallbacks may outnumber its own answers before it gives up."""


class Words(NamedTuple):
    """A gate's numbers, which it keeps in an array."""

    included: int  # the dispatch keys that the thread added to every tensor's, and took away
    excluded: int
    grad_mode: bool
    wants_no_modes: bool  # of `__torch_function__`
    is_open: bool = True
    patience: int = PATIENCE
    search: int = 0  # the last one that tried it
    debt: int = 0  # by how many its fallbacks outnumber its own answers


class Gate(NamedTuple):
    verdict: Judge  # generated: not None if Dynamo accepts the locals
    refuter: Judge  # generated: None if Dynamo rejects them
    tree: Judge
    global_state: Callable[[], bool] | None
    judges: tuple[Judge, ...]  # the other leaves on the thread's state
    hooks_judge: Judge | None  # which passes unless the hooks for saved tensors are graphs
    keys_judge: Callable[[], bool]  # whether other included and excluded keys come to the same
    siblings: list[Gate]  # those that the same lookups reach, itself among them
    give_up: Callable[[], object]
    words: memoryview
    counts: memoryview

    def join(self) -> None:
        self.siblings.insert(0, self)

    def close(self) -> None:
        """From now on it does not hold."""
        self.words[Words._fields.index("is_open")] = False
        self.siblings[:] = [gate for gate in self.siblings if gate is not self]


def packed(words: Words) -> memoryview:
    return memoryview(array("Q", words))


def forget_lookup(frame_locals: dict[str, Any]) -> None:
    """Take the gates' notes out of the locals. A lookup that ends in a compile is not counted."""
    frame_locals.pop("guardgen chose", None)
    if tally := frame_locals.pop("guardgen chose none", None):
        first, fell_back = tally
        first.counts[CALLS] -= 1
        first.counts[FALLBACKS] -= fell_back
