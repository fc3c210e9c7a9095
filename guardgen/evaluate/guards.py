"""Guards that evaluate from top to bottom, behind the same surface as generated ones."""

from typing import Any

from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.runtime.joining import dispatcher
from guardgen.runtime.surface import surface
from guardgen.spec.model import Spec


def evaluated_guards(spec: Spec, operands: Operands) -> Any:
    return surface(
        {frame.name: frame.entry_names for frame in spec.frames},
        [Evaluator(frame, operands) for frame in spec.frames],
        _join,
        keyed=[frame.name for frame in spec.frames if frame.has_result],
    )


def _join(evaluator: Evaluator, has_result: bool, *how: Any) -> Any:
    def select(*args: Any, **kwargs: Any) -> Any:
        entry, _, result = evaluator.trace(*args, **kwargs)
        return (entry, result) if has_result and entry is not None else entry

    return dispatcher(select, has_result, *how)
