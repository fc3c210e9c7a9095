"""The hooks into Dynamo: translate each new cache entry, build it, and put it to use."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from types import CodeType
from typing import Any, NamedTuple

import torch
from torch._dynamo import convert_frame, guards
from torch._dynamo.eval_frame import _debug_get_cache_entry_list, innermost_backend

from guardgen import inprocess
from guardgen.dispatch import background
from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo import gate, recording, releases
from guardgen.hosts.dynamo.audit import Auditor
from guardgen.hosts.dynamo.entry import Entry, Site
from guardgen.hosts.dynamo.extensions import GATE
from guardgen.hosts.dynamo.front import Fronts, Holds
from guardgen.hosts.dynamo.probes import distrusted
from guardgen.hosts.dynamo.state import ThreadState
from guardgen.hosts.dynamo.translate import translate
from guardgen.hosts.host import Host
from guardgen.hosts.patching import wrapped
from guardgen.hosts.report import Origin, Record, State
from guardgen.spec.model import Spec

_FOR_ONE_ENTRY = "only this entry is affected; `host.report()` lists any others"
_PRECOMPILED = "its guards were loaded from a precompiled package"
_NOT_PRECOMPILED = "compile it in this process"
_NOT_TAKEN = "Dynamo did not take its generated guards"
_MOSTLY_LEFT = "its generated guards left most lookups to Dynamo"
_WHY_LEFT = (
    "this is so of calls that match no entry, as past the recompile limit, and of tensors whose"
    " storage was freed; `TORCH_LOGS=recompiles` shows the former"
)


class _Translated(NamedTuple):
    spec: Spec
    operands: Operands
    state: ThreadState
    extension: inprocess.Extension
    output_graph: Any


_Outcome = _Translated | Exception


class _Thread(threading.local):
    outcomes: dict[Any, _Outcome] | None = None  # by wrapper, while Dynamo compiles a frame
    last_offer: weakref.ref[Record] | None = None


class Hooks:
    def __init__(self, host: Host, undo: ExitStack) -> None:
        self._host, self._auditor, self._thread = host, Auditor(), _Thread()
        self._entries: weakref.WeakValueDictionary[int, Entry] = weakref.WeakValueDictionary()
        self._switching = threading.RLock()
        undo.callback(self._restore)
        self.fronts = Fronts(host.audit)
        undo.callback(self.fronts.close)
        recording.hook_tree_building(undo)
        self._distrusted = distrusted() if releases.is_newer_than_known() else frozenset()
        undo.enter_context(wrapped(guards.CheckFunctionManager, "__init__", self._make_guards))
        undo.enter_context(wrapped(guards.CheckFunctionManager, "invalidate", _invalidate))
        undo.enter_context(wrapped(convert_frame.CatchErrorsWrapper, "__call__", self._compile))

    def entries(self) -> list[Entry]:
        alive = (reference() for reference in self._entries.valuerefs())
        return [entry for entry in alive if entry and entry.record]

    def warn_of_refusal(self) -> None:
        """Dynamo takes an offer as soon as our hook returns, or never."""
        record = self._thread.last_offer and self._thread.last_offer()
        if record and record.reason == _NOT_TAKEN:
            record.keep(_NOT_TAKEN, releases.USE_A_KNOWN_ONE)

    def _restore(self) -> None:
        with self._switching:
            for entry in self.entries():
                entry.restore()
        self._auditor.raise_disagreement()

    def _make_guards(
        self, original: Callable[..., None], checker: Any, code: Any, *args: Any, **kwargs: Any
    ) -> None:
        """Translate the tree while the values that it was made from are there."""
        outcomes = self._thread.outcomes
        if outcomes is None:
            original(checker, code, *args, **kwargs)
            if "runtime_global_scope" in kwargs:
                self._host.record(Origin.of(code)).keep(_PRECOMPILED, _NOT_PRECOMPILED)
            return
        with recording.recordings() as recordings:
            original(checker, code, *args, **kwargs)
        try:
            with torch._C.DisableTorchFunction():
                spec, externs, state = translate(recordings[-1], code.co_name, self._distrusted)
                operands, extension = Operands(spec, externs), inprocess.Extension(spec)
            outcomes[checker.guard_manager] = _Translated(spec, operands, state, extension, args[0])
        except Exception as error:
            outcomes[checker.guard_manager] = error

    def _compile(
        self, original: Callable[..., Any], callback: Any, frame: Any, *args: Any, **kwargs: Any
    ) -> Any:
        gate.forget_lookup(frame.f_locals)
        self._auditor.raise_disagreement()
        self.warn_of_refusal()
        _show_miss(frame)
        outer, self._thread.outcomes = self._thread.outcomes, {}
        outcomes = self._thread.outcomes
        try:
            result = original(callback, frame, *args, **kwargs)
            made: Any = getattr(result, "guarded_code", None)
            if made and made.guard_manager in outcomes and not _is_export(callback):
                outcome = outcomes[made.guard_manager]
                result.guarded_code = self._adopt(made, outcome, frame, callback)
            return result
        finally:
            outcomes.clear()  # an exception's traceback leads back to it
            self._thread.outcomes = outer

    def _adopt(self, made: Any, outcome: _Outcome, frame: Any, callback: Any) -> Any:
        """What Dynamo should cache, for the code and the guards that it has made."""
        made.guard_manager.guardgen = None
        record = self._host.record(Origin.of(frame.f_code, _owner(frame), str(made.compile_id)))
        if isinstance(outcome, Exception):
            record.keep(outcome, _FOR_ONE_ENTRY)
        elif not made.guard_manager.root.get_child_managers():
            record.keep("it guards no values, so there is nothing to gain", warn=False)
        else:
            try:
                return self._offer(made, outcome, record, _site_for(frame.f_code, callback))
            except Exception as error:
                record.keep(error, releases.USE_A_KNOWN_ONE)
        return made

    def _offer(self, made: Any, outcome: _Translated, record: Record, site: Site) -> Any:
        wrapper = made.guard_manager
        record.spec = outcome.spec
        record.keep(_NOT_TAKEN, warn=False)  # until it is
        self._thread.last_offer = weakref.ref(record)
        entry = Entry(wrapper.root, site, record, outcome.operands, outcome.state)
        wrapper.guardgen = self._entries[record.number] = entry
        GATE.announce()
        add_front = self.fronts.see(made.code, outcome.output_graph, record)
        job = functools.partial(self._replace, entry, record, outcome.extension, add_front)
        return entry.offer(wrapper, made, functools.partial(self._host.build, record, job))

    def _replace(
        self,
        entry: Entry,
        record: Record,
        extension: inprocess.Extension,
        add_front: Callable[[Holds], None],
    ) -> None:
        if entry.record:
            GATE.load()
            extension.load()
        with self._switching:
            if not (operands := entry.operands):
                record.keep("Dynamo dropped it before its build was done", warn=False)
            elif self._host.is_open:
                give_up = functools.partial(self._give_up, weakref.ref(entry))
                entry.replace(extension.bind(operands), give_up)
                if self._host.audit:
                    entry.watch(functools.partial(self._auditor.check, record.function, entry.tree))
        if entry.gate:
            add_front(entry.holds)

    def _give_up(self, reference: weakref.ref[Entry]) -> None:
        """Both guards are slower than Dynamo's alone. A sibling yet to be built may be the cure."""
        entry = reference()
        if entry is None or (record := entry.record) is None:
            return
        siblings = (other.record for other in self.entries() if other.site is entry.site)
        if not any(sibling and sibling.state is State.BUILDING for sibling in siblings):
            entry.restore()
            background.submit(entry.hand_back)  # if that fails, our root goes on asking the tree
            self._host.keep_from_background(record, _MOSTLY_LEFT, _WHY_LEFT)


def _entry_of(wrapper: Any) -> Entry | None:
    return getattr(wrapper, "guardgen", None)


def _show_miss(frame: Any) -> None:
    """Dynamo's trees count their failures, and `skip_guard_eval_unsafe` goes by them."""
    for cached in _debug_get_cache_entry_list(frame.f_code):
        if (entry := _entry_of(cached.guard_manager)) and entry.gate:
            entry.tree.check(frame.f_locals)


def _is_export(callback: Any) -> bool:
    return bool(getattr(callback._torchdynamo_orig_backend, "_export", False))


def _site_for(code: CodeType, callback: Any) -> Site:
    backend, region = innermost_backend(callback), releases.region_being_compiled()
    for cached in _debug_get_cache_entry_list(code):
        entry = _entry_of(cached.guard_manager)
        if entry and entry.site.region == region and cached.backend == backend:
            return entry.site
    return Site(code, region)


def _owner(frame: Any) -> str:
    """The class of a method's object, or of the module that Dynamo has wrapped in a function."""
    values = frame.f_locals
    if "self" in values:
        return type(values["self"]).__name__
    kind = type(values.get("fn"))
    return kind.__name__ if issubclass(kind, torch.nn.Module) else ""


def _invalidate(original: Callable[..., None], checker: Any, *args: Any, **kwargs: Any) -> None:
    """An object has died whose identity the entry guards."""
    wrapper = getattr(checker, "guard_manager", None)
    original(checker, *args, **kwargs)
    if (entry := _entry_of(wrapper)) and checker.guard_manager is not wrapper:
        entry.drop()
