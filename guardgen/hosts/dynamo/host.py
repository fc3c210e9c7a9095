"""The hooks into Dynamo: translate each new cache entry, build it, and put it to use."""

from __future__ import annotations

import functools
import sysconfig
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch._C._dynamo.guards import DictGuardManager, RootGuardManager
from torch._dynamo import convert_frame, guards

from guardgen import live
from guardgen.errors import AuditError
from guardgen.evaluate.operands import Operands
from guardgen.hosts.dynamo import recording
from guardgen.hosts.dynamo.entry import Entry, native
from guardgen.hosts.dynamo.translate import translate
from guardgen.hosts.host import Host
from guardgen.hosts.patching import wrapped
from guardgen.hosts.report import Record, Untranslatable

TESTED_RELEASE = "2.13"


class DynamoHost(Host):
    def __init__(self, audit: bool) -> None:
        super().__init__(audit)
        self._hooks = ExitStack()
        self.entries: weakref.WeakSet[Entry] = weakref.WeakSet()
        self._switching = threading.RLock()
        self._disagreement: str | None = None

    def install(self) -> None:
        checker = guards.CheckFunctionManager
        if reason := _why_unsupported():
            decline = functools.partial(self._decline, reason)
            self._hooks.enter_context(wrapped(checker, "__init__", decline))
            return
        recording.hook_tree_building(self._hooks)
        self._hooks.enter_context(wrapped(checker, "__init__", self._make_guards))
        if self.audit:
            callback = convert_frame.CatchErrorsWrapper
            self._hooks.enter_context(wrapped(callback, "__call__", self._compile))

    def uninstall(self) -> None:
        self._hooks.close()
        with self._switching:
            for entry in list(self.entries):
                entry.restore()
        self._raise_disagreement()

    def _decline(
        self,
        reason: str,
        original: Callable[..., None],
        checker: Any,
        code: Any,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        original(checker, code, *args, **kwargs)
        self.record(code.co_name).keep(reason, warn=False)

    def _make_guards(
        self,
        original: Callable[..., None],
        checker: Any,
        f_code: Any,
        output_graph: Any,
        cache_entries: list[Any] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        others = [cached.guard_manager for cached in cache_entries or ()]
        for other in others:
            self._show_miss(other, output_graph.local_scope)
        with recording.recordings() as recordings:
            original(checker, f_code, output_graph, cache_entries, *args, **kwargs)
        if output_graph.export:
            return
        wrapper, record = checker.guard_manager, self.record(f_code.co_name)
        try:
            suspects = {source for other in others for source in _failed_sources(other.root)}
            with torch._C.DisableTorchFunction():
                record.spec, externs = translate(recordings[-1], f_code.co_name, suspects)
                operands = Operands(record.spec, externs)
            wrapper.guardgen = Entry(wrapper, record, operands, recordings[-1].root.leaves)
        except Exception as error:
            record.keep(error, warn=False)
        _once_cached(wrapper, functools.partial(self._adopt, record))

    def _show_miss(self, wrapper: Any, frame_locals: dict[str, Any]) -> None:
        """Dynamo's tree counts its failures, for recompile reasons and `skip_guard_eval_unsafe`."""
        entry: Entry | None = getattr(wrapper, "guardgen", None)
        if entry is None or not entry.is_replaced:
            return
        if entry.disagreement(frame_locals, ours=False) and not entry.root.check(frame_locals):
            with self._switching:
                entry.restore()
            entry.record.keep("its generated guards rejected a call that Dynamo accepts")

    def _adopt(self, record: Record, wrapper: Any) -> None:
        if entry := getattr(wrapper, "guardgen", None):
            with self._switching:
                self.entries.add(entry)
            self.build(record, functools.partial(self._replace, weakref.ref(entry), record))

    def _replace(self, reference: weakref.ref[Entry], record: Record) -> None:
        """The entry is not held while the compiler runs, so Dynamo can drop it meanwhile."""
        assert record.spec
        if reference() is None:
            raise Untranslatable("Dynamo dropped the entry before its build began")
        bind = live.binder(record.spec, "c")
        native()
        if entry := reference():
            entry.complete(getattr(bind(entry.operands), record.spec.frames[0].name))
            with self._switching:
                if not self.is_open:
                    raise Untranslatable("the host was closed before the build was done")
                entry.use(self._audited(entry) if self.audit else entry.root)

    def _audited(self, entry: Entry) -> Any:
        """Dynamo swallows what a guard raises. So every entry misses, and the compile raises."""
        reference = weakref.ref(entry)

        def audit(frame_locals: dict[str, Any]) -> bool:
            entry = reference()
            if entry is None or self._disagreement:
                return False
            ours: bool = entry.root.check(frame_locals)
            if words := entry.disagreement(frame_locals, ours):
                self._disagreement = f"in {entry.record.function}, {words}"
            return ours and not words

        root = RootGuardManager()
        root.add_lambda_guard(audit, ["guardgen audit"], None)
        return root

    def _compile(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._raise_disagreement()
        return original(*args, **kwargs)

    def _raise_disagreement(self) -> None:
        words, self._disagreement = self._disagreement, None
        if words:
            raise AuditError(words)


def _why_unsupported() -> str | None:
    if not torch.__version__.startswith(f"{TESTED_RELEASE}."):
        return f"guardgen knows the guards of torch {TESTED_RELEASE}, not {torch.__version__}"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "guardgen does not replace guards on a free-threaded Python"
    return None


def _failed_sources(manager: Any) -> Iterator[str]:
    """The ends of the paths along which a tree has failed."""
    children = recording.children_of(manager)
    failed = [child for child in children if child.fail_count() or type(child) is DictGuardManager]
    below = [source for child in failed for source in _failed_sources(child)]
    yield from below or ([manager.get_source()] if manager.fail_count() else [])


def _once_cached(wrapper: Any, then: Callable[[Any], None]) -> None:
    """Call `then` on the wrapper when Dynamo has made a cache entry of it, if it ever does."""
    wrapper.guardgen_when_cached = then
    wrapper.__class__ = _Uncached


class _Uncached(guards.GuardManagerWrapper):  # type: ignore[misc]
    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "cache_entry" and value is not None:
            super().__setattr__("__class__", guards.GuardManagerWrapper)
            self.__dict__.pop("guardgen_when_cached")(self)
