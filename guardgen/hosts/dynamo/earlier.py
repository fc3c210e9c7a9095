"""The cache entries that Dynamo made before the host was opened."""

import weakref
from types import CodeType
from typing import Any

from torch._dynamo.convert_frame import input_codes
from torch._dynamo.eval_frame import _debug_get_cache_entry_list

from guardgen.hosts.host import Host
from guardgen.hosts.report import Origin, Record

_CURE = "call `accelerate` before the first compiled call, or `torch._dynamo.reset()` now"


class EarlierEntries:
    """They are in the report for as long as Dynamo has them, unless a host has given them back."""

    def __init__(self, host: Host) -> None:
        self._records: list[tuple[Record, weakref.ref[CodeType], weakref.ref[Any]]] = []
        for code in filter(None, [reference() for reference in input_codes.seen]):
            for cached in _debug_get_cache_entry_list(code):
                if cached.code and not hasattr(cached.guard_manager, "guardgen"):
                    record = host.record(Origin.of(code, compile_id=str(cached.compile_id)))
                    wrapper = weakref.ref(cached.guard_manager)
                    self._records.append((record, weakref.ref(code), wrapper))
                    record.keep("it was compiled before `accelerate`", _CURE)

    def refresh(self) -> None:
        for record, reference, wrapper in self._records:
            cached = _debug_get_cache_entry_list(code) if (code := reference()) else ()
            record.entries = sum(each.guard_manager is wrapper() for each in cached)
