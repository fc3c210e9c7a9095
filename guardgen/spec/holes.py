"""What stands in a pattern where its spec has a constant."""

from dataclasses import dataclass
from typing import Any, NoReturn


@dataclass(frozen=True, order=True)
class Hole:
    """A constant whose type is known when code is generated, and whose value is given to `bind`.

    Two holes with the same `place` have different values. Nothing is known of any other two.
    """

    number: int
    kind: type
    place: int

    def __repr__(self) -> str:
        return f"holes[{self.number}]"

    def __bool__(self) -> NoReturn:
        raise TypeError("generated code may not depend on the value of a hole")


def kind_of(constant: Any) -> type:
    """The exact type of a constant, or of the value that will fill a hole."""
    return constant.kind if type(constant) is Hole else type(constant)
