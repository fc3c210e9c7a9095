"""The extension of a pattern, and binding it to a spec's constants."""

import os
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from guardgen.build import cache, worker
from guardgen.build.order import Order
from guardgen.emit.namespace import Namespace
from guardgen.evaluate.operands import Operands
from guardgen.pattern import Filling, Pattern
from guardgen.spec.checks import Use

_DOC = "The number of the first entry that holds, or None."
_SETTINGS = ("GUARDGEN_CACHE_DIR", "CFLAGS", "CXXFLAGS", "LDFLAGS")

_in_use: "WeakValueDictionary[object, PatternExtension]" = WeakValueDictionary()


class PatternExtension:
    """Making one and binding it take Python's time, so they are for the user's own thread."""

    def __init__(self, pattern: Pattern) -> None:
        self._order = Order.of_pattern(pattern)
        self.module: ModuleType | None = None

    @classmethod
    def of(cls, pattern: Pattern) -> "PatternExtension":
        """The one that is in use already, if any."""
        key = (pattern, *map(os.environ.get, _SETTINGS))
        return _in_use.get(key) or _in_use.setdefault(key, cls(pattern))

    def build(self) -> None:
        """Load it, building it in this process if need be."""
        worker.forget(self._order)
        self.module = self.module or cache.load(self._order)

    def announce(self) -> None:
        """Say that `load` is going to be called."""
        if not self.module:
            worker.want(self._order)

    def load(self) -> None:
        """For a background job: another process does the building. Raises BuildError."""
        self.module = self.module or worker.load(self._order)

    @property
    def join(self) -> Any:
        """What makes a dispatcher of one of its functions."""
        assert self.module
        return self.module.__native__[1]

    def frames(self, filling: Filling, operands: Operands) -> tuple[list[Any], bytes]:
        """A function for each frame, and the words that they compare with."""
        assert self.module
        values = [operands[operand] for operand in filling.operands]
        words = filling.words()
        pairs = zip(filling.operands, values, strict=True)
        words.extend([id(value()) if operand.use is Use.HELD else 0 for operand, value in pairs])
        packed = words.tobytes()
        functions: list[Any] = self.module.bind(
            holes=filling.holes,
            operands=values,
            words=packed,
            names=filling.names,
            objects=[*map(operands.names.get, filling.names)],
        )
        for function, frame in zip(functions, filling.frames, strict=True):
            signature = frame.signature(Namespace.shown_default)
            function.__self__.label = (frame.name, f"{frame.name}({signature})\n--\n\n{_DOC}")
        return functions, packed
