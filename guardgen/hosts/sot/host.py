"""The hook into SOT: its cache looks a frame up with our function, and compiles as before."""

from __future__ import annotations

from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any

import paddle
from paddle.jit.sot.opcode_translator.custom_code import CustomCode
from paddle.jit.sot.opcode_translator.executor import guard
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
from paddle.jit.sot.utils import ENV_SOT_ENABLE_COMPILE_TIME_LIMIT

from guardgen.hosts.host import Host
from guardgen.hosts.sot.site import Site

TESTED_RELEASE = "3.3"

_EAGER = CustomCode(None, False)
_OFF = SimpleNamespace(get=lambda: False)


class SotHost(Host):
    title = "Paddle"

    def __init__(self, audit: bool) -> None:
        super().__init__(audit)
        self._hooks = ExitStack()

    def install(self) -> None:
        if not paddle.__version__.startswith(f"{TESTED_RELEASE}."):
            why = f"guardgen knows the guards of Paddle {TESTED_RELEASE}, not {paddle.__version__}"
            self._declined = self.record("every function")
            return self._declined.keep(why, f"install paddlepaddle {TESTED_RELEASE}")
        self._replace(OpcodeExecutorCache, "__call__", self._lookup(OpcodeExecutorCache.__call__))
        # With this setting, the text of a guard would only name C++ objects.
        self._replace(guard, "ENV_SOT_ENABLE_FASTER_GUARD", _OFF)

    def uninstall(self) -> None:
        self._hooks.close()
        cached = OpcodeExecutorCache().cache
        cached.update({code: tuple(site) for code, site in cached.items()})

    def _replace(self, owner: object, name: str, value: object) -> None:
        self._hooks.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def _lookup(self, original: Any) -> Any:
        audit = self.audit

        def lookup(cache: Any, frame: Any, **options: Any) -> Any:
            site = cache.cache.get(frame.f_code)
            if site is None:
                code = original(cache, frame, **options)
                self._adopt(cache, frame, is_new=True)
                return code
            if type(site) is not Site:
                site = self._adopt(cache, frame, is_new=False)
            if len(site[0]) >= cache.MAX_CACHE_SIZE:  # SOT gives up on such a function
                return _EAGER
            try:
                code = site.selector.choose(frame)
            except KeyError:  # a cell is unassigned
                return _EAGER
            if audit:
                site.audit(frame, code)
            return code or _compile(cache, site, frame, options)

        return lookup

    def _adopt(self, cache: Any, frame: Any, is_new: bool) -> Site:
        site = Site(cache.cache[frame.f_code])
        site.start(self, frame, is_new)
        cache.cache[frame.f_code] = site
        return site


def _compile(cache: Any, site: Site, frame: Any, options: dict[str, Any]) -> Any:
    """A miss does not go through SOT's lookup, whose laxer guards might call it a hit."""
    seconds = cache.compile_time_stats
    if ENV_SOT_ENABLE_COMPILE_TIME_LIMIT.get() and (
        seconds.get(frame.f_code, 0) >= cache.MAX_COMPILE_TIME_PER_CODE
        or sum(seconds.values()) >= cache.MAX_COMPILE_TIME_TOTAL
    ):
        return _EAGER
    code, sot_guard, chain = cache.translate(frame, **options)
    if sot_guard is not None:
        entries, tree = site
        entries.append((code, sot_guard))
        tree.add_guard_chain(chain)
        site.add(code, sot_guard, frame)
    return code
