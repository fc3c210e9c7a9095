"""What a variable holds when it does not hold the value of its read."""

from typing import Any

UNREAD: Any = object()
FAILED: Any = object()
ABSENT: Any = object()


def recall(value: Any) -> Any:
    """The result of an earlier read, which fails again if it failed then."""
    if value is FAILED or value is ABSENT:
        raise LookupError
    return value
