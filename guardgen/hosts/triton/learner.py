"""Turn each launch that Triton had to serve into an entry that serves its like."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from triton.compiler import CompiledKernel

from guardgen.dispatch import Entry, background
from guardgen.hosts.host import Host
from guardgen.hosts.report import Origin, Record, Untranslatable
from guardgen.hosts.triton import native, stock
from guardgen.hosts.triton.patches import Patches
from guardgen.hosts.triton.site import ATTRIBUTE, Site
from guardgen.hosts.triton.slots import laid_out
from guardgen.hosts.triton.variant import Variant


class Learner:
    """It is at work from when it is made until `close`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._kernels: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._waiting: list[Variant] = []  # for the extensions
        self._is_ordered = False
        self._failure: Exception | None = None
        self._patches = Patches(self._learn, host.audit)
        if built := native.loaded():
            self._patches.hand_over(built)

    def close(self) -> None:
        self._patches.undo()
        for kernel in list(self._kernels.values()):
            vars(kernel).pop(ATTRIBUTE, None)

    def _learn(
        self,
        kernel: Any,
        compiled: Any,
        stale: Variant | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        """Triton has just launched `compiled` for this call. Serve such calls from now on."""
        if not isinstance(compiled, CompiledKernel):
            return  # it was still compiling, and the next launch will have it
        site = self._site(kernel)
        kept = site.sighting(compiled).kept
        try:
            record = self._add_entry(site, kernel, compiled, stale, args, kwargs)
        except Exception as error:  # the launch has been made, and must not fail after all
            if not (record := kept.get(str(error))):
                record = kept[str(error)] = self._record(kernel)
                record.keep(error)
        if record:
            site.charge(compiled, record)

    def _add_entry(
        self,
        site: Site,
        kernel: Any,
        compiled: Any,
        stale: Variant | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Record | None:
        if self._failure:
            raise self._failure
        if obstacle := stock.obstacle(kernel):
            raise Untranslatable(obstacle)
        lookup = stock.Lookup.of(kernel, args, kwargs)
        if lookup.compiled is not compiled or stock.changed_global(kernel):
            return None  # a hook, the grid function or another thread has changed something
        form = site.form(lookup.binder, len(args), tuple(kwargs))
        if any(table.is_building_for(compiled) for table in form.tables):
            return None  # this is most likely the same call again
        guards, kinds = form.guards(kernel, lookup)
        layout = laid_out(guards, kinds)
        table = form.table(layout.places, self._on_built)
        known = table.variant(guards.fingerprint)
        if known and known is not stale and known.compiled() is compiled:
            return known.record
        for each in form.tables:
            each.drop(stale, known)
        variant = Variant.of(kernel, lookup, self._record(kernel))
        variant.record.spec = guards.spec
        self._activate(variant)
        table.add(guards.fingerprint, layout.guards, variant)
        return variant.record

    def _activate(self, variant: Variant) -> None:
        """At once if the extensions are there. The first launch of a process asks for them."""
        self._waiting.append(variant)
        if built := native.loaded():
            self._hand_over(built)
        elif not self._is_ordered:
            self._is_ordered = True
            background.submit(partial(self._build, native.order()))

    def _build(self, load: Callable[[], native.Native]) -> None:
        try:
            self._hand_over(load())
        except Exception as error:
            self._failure = error.with_traceback(None)

    def _hand_over(self, built: native.Native) -> None:
        with suppress(IndexError):  # another thread may take the last
            while True:
                self._waiting.pop().activate(built)
        self._patches.hand_over(built)

    def _on_built(self, entry: Entry, failure: Exception | None) -> None:
        """Builds run in turn, so that of the launcher is over by now."""
        if not self._host.is_open or not (variant := entry.target):
            return
        if failure := self._failure or failure:
            self._host.keep_from_background(variant.record, failure)
        else:
            variant.record.replace()

    def _site(self, kernel: Any) -> Site:
        if not isinstance(vars(kernel).get(ATTRIBUTE), Site):
            setattr(kernel, ATTRIBUTE, Site([], {}))
            self._kernels[id(kernel)] = kernel
        site: Site = getattr(kernel, ATTRIBUTE)
        return site

    def _record(self, kernel: Any) -> Record:
        return self._host.record(Origin.of(kernel.fn.__code__))
