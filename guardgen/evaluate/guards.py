"""Guards that evaluate from top to bottom, behind the same surface as generated ones."""

from typing import Any

from guardgen.evaluate.claims import IS_STRICT
from guardgen.evaluate.evaluator import Evaluator
from guardgen.evaluate.operands import Operands
from guardgen.runtime.joining import dispatcher
from guardgen.runtime.misses import Misses
from guardgen.runtime.surface import surface
from guardgen.spec.checks import Operand, Use
from guardgen.spec.model import Frame, Spec


def evaluated_guards(spec: Spec, operands: Operands, *, strict: bool = False) -> Any:
    misses = misses_of(spec, operands)
    return surface(
        {frame.name: frame.entry_names for frame in spec.frames},
        [_function(frame, operands, misses, strict) for frame in spec.frames],
        _join,
        misses,
        keyed=[frame.name for frame in spec.frames if frame.has_result],
    )


def misses_of(spec: Spec, operands: Operands) -> Misses:
    """For guards that are built in this process. Their reasons are written at the first miss."""

    def load() -> Any:
        from guardgen.emit.reasons import live_reasons  # slow to import

        return live_reasons(spec, operands)

    raising = {f.name: operands[Operand(Use.VALUE, f.raises)] for f in spec.frames if f.raises}
    return Misses(raising, load)


def _function(frame: Frame, operands: Operands, misses: Misses, strict: bool) -> Any:
    evaluator = Evaluator(frame, operands)

    def select(*args: Any, **kwargs: Any) -> Any:
        token = IS_STRICT.set(strict)
        try:
            entry, _, result = evaluator.trace(*args, **kwargs)
        finally:
            IS_STRICT.reset(token)
        return (entry, result) if frame.has_result and entry is not None else entry

    def guard(*args: Any, **kwargs: Any) -> Any:
        found = select(*args, **kwargs)
        if found is None and frame.raises:
            raise misses.error(frame.name, *args, **kwargs)
        return found[1] if type(found) is tuple else found

    vars(guard).update(select=select, __guardgen__=(frame, operands))
    return guard


def _join(guard: Any, has_result: bool, targets: Any, on_miss: Any, find: Any) -> Any:
    if targets is None and find is None:
        return guard
    return dispatcher(
        guard.select, has_result, targets, on_miss, find and (lambda key: find(key, False)[0])
    )
