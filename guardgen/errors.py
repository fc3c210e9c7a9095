"""What guardgen raises and warns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Position(NamedTuple):
    """A place in a spec file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Problem:
    """One thing wrong with a spec."""

    message: str
    at: Position | None = None
    hint: str = ""
    line: str = ""

    def __str__(self) -> str:
        lines = [f"{self.at}: {self.message}" if self.at else self.message]
        if self.at and self.line:
            lines += [f"    {self.line}", f"    {'^':>{self.at.column}}"]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class SpecError(ValueError):
    """A spec that cannot be used, with every problem that was found in it."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class BuildError(RuntimeError):
    """A valid spec that could not be written out or compiled."""


class AuditError(AssertionError):
    """A call on which a generated guard and its host's own guard disagree."""


class NotAcceleratedWarning(UserWarning):
    """Something leaves a host's own guards in use."""


class UnreachableEntryWarning(UserWarning):
    """An entry that no call can ever select."""
