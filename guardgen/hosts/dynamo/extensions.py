"""The host's own C++, which is built against the installed torch."""

from functools import cached_property
from importlib import resources
from types import ModuleType

from guardgen.build import cache, worker
from guardgen.build.order import Order


class TorchExtension:
    def __init__(self, name: str) -> None:
        self._name = name
        self._module: ModuleType | None = None

    @cached_property
    def _order(self) -> Order:
        file = f"{self._name}.cpp"
        source = resources.files(__package__).joinpath(file).read_text("utf-8")
        return Order.of_torch_cpp(f"guardgen_{self._name}", file, source)

    def is_built(self) -> bool:
        return cache.is_cached(self._order)

    def announce(self) -> None:
        """Say, on the user's thread, that `load` is going to be called."""
        if not self._module:
            worker.want(self._order)

    def load(self) -> ModuleType:
        """The first call is for a background job. Raises BuildError."""
        self._module = self._module or worker.load(self._order)
        return self._module


GATE = TorchExtension("gate")
"""Beside `match_gradients`, each of its functions takes a gate and a frame's locals.

- `decide` answers Dynamo's lookup. It leaves notes in the locals for the gates after it.
- `vouch` is true if the generated guards hold, and counts that as a call.
- `weigh` is True for a hit, False for a sure miss, and otherwise None.
"""

HANDBACK = TorchExtension("handback")
"""It is slow to build, and only an entry that gives up needs it."""
