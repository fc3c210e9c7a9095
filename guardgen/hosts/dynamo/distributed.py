"""Spare a distributed model the Python that Dynamo runs on each parameter's mesh and placements."""

import sys
from typing import Any

from guardgen.hosts.dynamo import releases
from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.places import Place
from guardgen.hosts.dynamo.recording import Call
from guardgen.spec import checks


def is_mesh(value: Any) -> bool:
    module = sys.modules.get("torch.distributed.device_mesh")
    return type(value) is getattr(module, "DeviceMesh", None)


class Meshes:
    """torch judges a mesh once in each way. Wherever else it appears, it is held to be that one."""

    def __init__(self, externs: Externs) -> None:
        self._externs = externs
        self._judged: set[tuple[int, object]] = set()

    def covers(self, place: Place, leaf: Call) -> bool:
        """Whether the checks that this adds leave torch nothing to judge."""
        if releases.is_newer_than_known():
            return False
        if leaf.function and leaf.says(releases.DTENSOR_SPEC) and place.example.tensor_meta:
            place = self._hold_all_but_the_mesh(place)
        if not is_mesh(place.example):
            return False
        place.require(checks.Is(self._externs.operand(place.example)), exact=False)
        judgement = (id(place.example), getattr(leaf.function, "__code__", leaf.name))
        was_judged = judgement in self._judged
        self._judged.add(judgement)
        return was_judged

    def _hold_all_but_the_mesh(self, spec: Place) -> Place:
        def field(owner: Place, name: str) -> Place:
            return owner.step(f".{name}", getattr(owner.example, name), exact=False)

        self._externs.pin_type(spec)
        for name in ("placements", "shard_order"):
            place = field(spec, name)
            place.require(checks.Equals(self._externs.operand(place.example)))
        dtype = field(field(spec, "tensor_meta"), "dtype")
        dtype.require(checks.Is(self._externs.operand(dtype.example)))
        return field(spec, "mesh")
