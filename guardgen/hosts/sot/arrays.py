"""SOT's separate conditions on a tensor or a NumPy array, gathered into one array check."""

from __future__ import annotations

import paddle

from guardgen.guards import Trace
from guardgen.jit.rules.paddle import distribution_of
from guardgen.names import Names
from guardgen.spec import arrays
from guardgen.spec.checks import Check
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

_ANY = Expression.parse("_")
_PLAIN = (paddle.Tensor, paddle.base.framework.EagerParamBase)


class Array:
    """One whose rank is guarded. A field is as it is now, since SOT's guard holds now."""

    def __init__(self, trace: Trace, symbols: Names) -> None:
        self.trace, self._symbols = trace, symbols
        self._is_tensor = isinstance(trace.value, paddle.Tensor)
        self._sizes = [_ANY] * len(trace.value.shape)
        self._fields: dict[str, Check] = {}

    def has_axis(self, axis: object) -> bool:
        return type(axis) is int and 0 <= axis < len(self._sizes)

    def fix_size(self, axis: int) -> None:
        self._sizes[axis] = Expression.constant(self.trace.value.shape[axis])

    def size(self, axis: int) -> Trace:
        """A constant if the size is fixed, and otherwise a symbol."""
        if self._sizes[axis] is _ANY:
            name = self._symbols.fresh(f"{self.trace.path} {axis}", prefix="_")
            self._sizes[axis] = Expression.parse(name)
        size = self.trace.value.shape[axis]
        return Trace(self.trace.builder, self._sizes[axis], size, self.trace.path)

    def fix(self, attribute: str) -> bool:
        """Whether the attribute is one that a field stands for."""
        array = self.trace.value
        if attribute == "dtype":
            name = str(array.dtype).rpartition(".")[2]
            self._fields[attribute] = arrays.Dtype((name,))
        elif attribute == "stop_gradient" and self._is_tensor:
            self._fields[attribute] = arrays.RequiresGrad(not array.stop_gradient)
        return attribute in self._fields

    def guard_class(self) -> None:
        if self._is_tensor and type(self.trace.value) not in _PLAIN:
            self.trace.guard_type()

    def assumptions(self) -> list[Guard]:
        """What the array check takes for granted, and SOT does not ask."""
        if not self._is_tensor:
            return []
        return [Guard(self.trace.source, (arrays.Paddle(distribution_of(self.trace)),))]

    def guard_fields(self) -> None:
        fields = (*self._fields.values(), arrays.Shape(tuple(self._sizes)))
        if self._is_tensor:
            self.trace.check(arrays.Paddle((*distribution_of(self.trace), *fields)))
        else:
            self.trace.check(arrays.Numpy(fields))
