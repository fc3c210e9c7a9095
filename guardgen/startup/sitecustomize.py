"""What `guardgen run` has each Python run as it starts.

It imports no framework before the program does, nor guardgen, which that Python may not have.
"""

from __future__ import annotations

import _thread
import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_TRIGGERS = {"torch": "torch._dynamo", "triton": "triton", "paddle": "paddle"}
"""For each host, which is named after its package, the module whose import turns it on."""


class Watcher:
    """A finder that has the others do the finding, to learn when a framework's imports end.

    Only the end of the outermost will do: until then, modules that a host needs may be half made.
    """

    def __init__(self, options: list[str]) -> None:
        self._options, self._waiting = options, dict(_TRIGGERS)
        self._importing: set[int] = set()  # threads

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._waiting or _thread.get_ident() in self._importing:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (other.find_spec(name, path, target) for other in others if _can_find(other))
        spec: Any = next(filter(None, found), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = Loader(spec.loader, self)
        return spec  # type: ignore[no-any-return]

    def execute(self, loader: Any, module: ModuleType) -> None:
        thread = _thread.get_ident()
        if thread in self._importing:
            return loader.exec_module(module)  # type: ignore[no-any-return]
        self._importing.add(thread)
        try:
            loader.exec_module(module)
            parent, _, child = module.__name__.rpartition(".")
            if parent:  # as the import would next, and a host's own imports may need
                setattr(sys.modules[parent], child, sys.modules[module.__name__])
            while ready := [host for host, name in [*self._waiting.items()] if _is_imported(name)]:
                if self._waiting.pop(ready[0], None):
                    self._turn_on(ready[0])
        finally:
            self._importing.discard(thread)

    def _turn_on(self, host: str) -> None:
        try:
            from guardgen.hosts.running import turn_on

            turn_on(host, audit="audit" in self._options, report="report" in self._options)
        except (ImportError, SyntaxError) as error:
            words = f"guardgen run: {host} keeps its own guards in {sys.executable}: {error}"
            print(f"{words}\n  hint: install guardgen for that Python", file=sys.stderr)


class Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any, watcher: Watcher) -> None:
        self._loader, self._watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._watcher.execute(self._loader, module)


def _is_imported(name: str) -> bool:
    return sys.modules.get(name) is not None


def _can_find(finder: Any) -> bool:
    return hasattr(finder, "find_spec")


def _start() -> None:
    """Then run the `sitecustomize` that this one hides, if there is one."""
    sys.meta_path.insert(0, Watcher(os.environ.get("GUARDGEN_RUN", "").split(",")))
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _start()
