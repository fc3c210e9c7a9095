"""The host for `torch.compile`. It imports nothing that a release of torch might lack."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

import torch

from guardgen.build.compiler import Compiler
from guardgen.errors import BuildError
from guardgen.hosts.dynamo import releases
from guardgen.hosts.dynamo.extensions import GATE
from guardgen.hosts.host import Host
from guardgen.hosts.report import Report

if TYPE_CHECKING:
    from guardgen.hosts.dynamo.earlier import EarlierEntries
    from guardgen.hosts.dynamo.entry import Entry
    from guardgen.hosts.dynamo.hooks import Hooks

_EVERYTHING = "every function"


class DynamoHost(Host):
    title = "torch.compile"

    def __init__(self, audit: bool) -> None:
        super().__init__(audit)
        self._undo = ExitStack()
        self._hooks: Hooks | None = None
        self._earlier: EarlierEntries | None = None

    @property
    def entries(self) -> list[Entry]:
        """Those that Dynamo has, in the order compiled."""
        return self._hooks.entries() if self._hooks else []

    def close_fronts(self) -> None:
        """Send every call through torch's own wrappers from now on. The generated guards stay."""
        if self._hooks:
            self._hooks.fronts.close()

    def install(self) -> None:
        if refusal := releases.why_unsupported():
            return self.record(_EVERYTHING).keep(*refusal)
        try:
            if not GATE.is_built():  # with a warm cache there may be nothing to compile
                Compiler.for_c(), Compiler.for_cpp()
            from guardgen.hosts.dynamo.earlier import EarlierEntries
            from guardgen.hosts.dynamo.hooks import Hooks

            self._hooks = Hooks(self, self._undo)
        except BuildError as error:
            return self.record(_EVERYTHING).keep(error)
        except (ImportError, AttributeError, KeyError, TypeError) as error:
            self._undo.close()
            why = f"guardgen cannot hook into torch {torch.__version__}: {error!r}"
            return self.record(_EVERYTHING).keep(why, releases.USE_A_KNOWN_ONE)
        self._earlier = EarlierEntries(self)
        return None

    def wait(self, timeout: float | None = None) -> bool:
        if self._hooks:
            self._hooks.warn_of_refusal()
        return super().wait(timeout)

    def report(self) -> Report:
        if self._earlier and self.is_open:
            self._earlier.refresh()
        return super().report()

    def uninstall(self) -> None:
        if self._earlier:
            self._earlier.refresh()
        self._undo.close()
