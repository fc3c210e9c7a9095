"""Which of an optimizer's parameters have a gradient, in one native pass over each list of them.

Read one by one, `grad` is slow, and keeps a witness from standing for the rest of the optimizer.
"""

import functools
from typing import Any

import torch

from guardgen.hosts.dynamo import releases
from guardgen.hosts.dynamo.conditions import Condition, call_of
from guardgen.hosts.dynamo.extensions import GATE
from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.places import Place
from guardgen.hosts.dynamo.recording import Manager

_MARKS = {"add_none_match_guard": ord("-"), "add_not_none_guard": ord("+")}


class Gradients:
    def __init__(self, externs: Externs) -> None:
        self._externs = externs
        self._patterns: dict[Place, bytearray] = {}
        self.covered: set[Manager] = set()

    def gather(self, manager: Manager, place: Place) -> None:
        """If this is a list, take over its items' nodes that only test whether `grad` is None."""
        if type(place.example) is not list or releases.is_newer_than_known():
            return
        for item in manager.children:
            index = item.accessor.kwargs.get("key")
            if item.accessor.name != "list_getitem_manager" or type(index) is not int:
                continue
            for grad in filter(_only_tests_presence, item.children):
                pattern = self._patterns.setdefault(place, bytearray(b"?" * len(place.example)))
                pattern[index] = _MARKS[grad.leaves[0].name]
                self.covered.add(grad)

    def conditions(self) -> list[Condition]:
        tests = {p: functools.partial(_match, bytes(marks)) for p, marks in self._patterns.items()}
        name = self._externs.name
        return [call_of(name(test, "has_gradients"), p.source) for p, test in tests.items()]


def _only_tests_presence(manager: Manager) -> bool:
    if manager.accessor.name != "grad_manager" or manager.children or manager.relations:
        return False
    return len(manager.leaves) == 1 and manager.leaves[0].name in _MARKS


def _match(pattern: bytes, tensors: Any) -> Any:
    return GATE.load().match_gradients(torch._C.TensorBase, pattern, tensors)
