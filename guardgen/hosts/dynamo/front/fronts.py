"""What the host calls: plan the front of each new cache entry, and use it once it is built."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType, ModuleType
from typing import Any

import torch
from torch._C._dynamo import eval_frame as native_frames
from torch._dynamo.codegen import PyCodegen
from torch._functorch._aot_autograd import runtime_wrappers

from guardgen.hosts.dynamo.front import audit, helpers, inputs, releases
from guardgen.hosts.dynamo.front.calls import Calls
from guardgen.hosts.dynamo.front.extension import Extension, extension_for
from guardgen.hosts.dynamo.front.graphs import Graphs
from guardgen.hosts.dynamo.front.plans import Holds, Plan
from guardgen.hosts.patching import wrapped
from guardgen.hosts.report import Record
from guardgen.runtime.secrets import redacted


class Fronts:
    """Open from when it is made until `close`, which gives torch all of its own functions back."""

    def __init__(self, is_audited: bool) -> None:
        self._is_audited = is_audited
        self._release = releases.release_of(releases.wrappers())  # before any hook is on them
        self._plans: dict[int, Plan] = {}
        self._native: ModuleType | None = None
        self._lock = threading.RLock()
        self._is_open = True
        self._hooks = hooks = ExitStack()
        if self._release is None:
            return
        self._graphs = Graphs(keeps_assertions=is_audited)
        self._calls = Calls(audit.rehearse if is_audited else None)
        hooks.enter_context(
            wrapped(runtime_wrappers, "_create_runtime_wrapper", self._graphs.watch)
        )
        hooks.enter_context(wrapped(PyCodegen, "make_call_generated_code", inputs.watch))
        self._calls.watch(hooks)
        self._trusted = releases.trusted_wrappers()

    def close(self) -> None:
        with self._lock:
            self._is_open = False
            self._hooks.close()
            while self._plans:
                self._plans.popitem()[1].withdraw()

    def see(self, code: CodeType, output_graph: Any, record: Record) -> Callable[[Holds], None]:
        """Plan for an entry's rewritten code, as Dynamo's callback is about to return it.

        The result is for the background. It takes the entry's guards, puts the front to use and
        says so in the record. It keeps nothing of the entry alive.
        """
        if self._release is None:
            record.note = f"no front: torch {torch.__version__} has wrappers that are not known"
        elif self._is_open and releases.trusted_wrappers() != self._trusted:
            record.note = "no front: one of torch's wrappers has been patched"
        elif self._is_open:
            with _noting_failure(record):
                reference = weakref.ref(code, functools.partial(self._plans.pop, id(code)))
                obstacle = self._calls.why_not_outermost()
                self._plans[id(code)] = plan = Plan(reference, output_graph, self._graphs, obstacle)
                extension = extension_for(self._release, *self._calls.module_functions)
                return functools.partial(self._advance, extension, weakref.ref(plan), record)
        return lambda holds: None

    def _advance(
        self, extension: Extension, reference: weakref.ref[Plan], record: Record, holds: Holds
    ) -> None:
        audited = functools.partial(audit.stopping, record.counts) if self._is_audited else None
        with _noting_failure(record):
            extension.load()
            if plan := reference():
                plan.build()
            with self._lock:
                if plan and self._is_open:
                    self._start(extension)
                    plan.use(extension.native, holds, audited)
                    if plan.direct:
                        self._calls.serve(plan.direct)
                    record.note = plan.words

    def _start(self, extension: Extension) -> None:
        if self._native:
            return
        self._native = native = extension.native

        def set_lru_cache(original: Callable[[bool], Any], is_on: bool) -> Any:
            native.forget_ordering()
            return original(is_on)

        native.forget_ordering()
        self._hooks.enter_context(wrapped(native_frames, "_set_lru_cache", set_lru_cache))
        helpers.lighten(self._hooks)
        self._calls.start(extension, self._hooks)


@contextmanager
def _noting_failure(record: Record) -> Iterator[None]:
    """The entry then goes without a front, and still has its generated guards."""
    try:
        yield
    except Exception as error:
        record.note = redacted(f"no front: {type(error).__name__}: {error}")
