"""Triton's launches, checked by generated guards and made from C."""

from contextlib import ExitStack, closing

from guardgen.hosts.host import Host
from guardgen.hosts.report import Untranslatable
from guardgen.hosts.triton import releases


class TritonHost(Host):
    title = "Triton"

    def __init__(self, audit: bool) -> None:
        super().__init__(audit)
        self._installed = ExitStack()

    def install(self) -> None:
        try:
            releases.check_release()
        except Untranslatable as reason:
            return self.record("every kernel").keep(reason, releases.CURE)
        from guardgen.hosts.triton.learner import Learner  # which other releases could not import

        self._installed.enter_context(closing(Learner(self)))

    def uninstall(self) -> None:
        self._installed.close()
