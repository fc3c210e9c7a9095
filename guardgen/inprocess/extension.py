"""One spec's guards in C."""

from typing import Any

from guardgen.evaluate.guards import misses_of
from guardgen.evaluate.operands import Operands
from guardgen.inprocess.python import bind_python, explicable
from guardgen.pattern import extract
from guardgen.runtime.surface import surface
from guardgen.runtime.twins import add_twins
from guardgen.spec.arrays import traced_frames
from guardgen.spec.model import Spec


class Extension:
    """It refers to no live object, and shares a build with like specs."""

    def __init__(self, spec: Spec) -> None:
        from guardgen.inprocess.patterns import PatternExtension  # slow to import

        self._spec = spec
        pattern, self._filling = extract(spec)
        self._native = PatternExtension.of(pattern)
        self._native.announce()

    @property
    def is_loaded(self) -> bool:
        return self._native.module is not None

    def build(self) -> None:
        """Load it, building it in this process if need be."""
        self._native.build()

    def load(self) -> None:
        """For a background job: another process does the building. Raises BuildError."""
        self._native.load()

    def bind(self, operands: Operands) -> Any:
        frames = self._filling.frames
        functions, _ = self._native.frames(self._filling, operands)
        entries = {frame.name: frame.entry_names for frame in frames}
        keyed = [frame.name for frame in frames if frame.has_result]
        misses = misses_of(self._spec, operands)
        guards = surface(entries, functions, self._native.join, misses, keyed)
        if traced := traced_frames(frames):
            twins = bind_python(self._spec, operands, is_twin=True)
            add_twins(guards, twins, traced, vars(self._native.module)["__pair__"])
        return explicable(guards, frames, operands)
