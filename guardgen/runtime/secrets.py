"""Environment variables often hold secrets, so their values are kept out of all that is printed."""

import os
from typing import Any

HIDDEN: str = "<from the environment>"
SHORTEST_SECRET: int = 8  # a shorter value, such as `1` or `true`, is like any other text
SCANNED: list[Any] = [(None, {})]  # the environment when it was last read, and every value so far


def known_secrets() -> dict[str, None]:
    """Longest first, each also as `repr` would write it. Guards may still hold the earlier ones."""
    variables, (scanned, earlier) = vars(os.environ)["_data"], SCANNED[0]
    if scanned != variables:
        scanned = variables.copy()
        texts = [os.fsdecode(value) for value in scanned.values() if len(value) >= SHORTEST_SECRET]
        forms = {*earlier, *texts, *(repr(text)[1:-1] for text in texts)}
        SCANNED[0] = scanned, dict.fromkeys(sorted(forms, key=len, reverse=True))
    values: dict[str, None] = SCANNED[0][1]
    return values


def redacted(text: str) -> str:
    """Without any variable's value. Text that was cut short ends where a part of one shows."""
    values = known_secrets()
    if "..." in text:
        places = [text.find(value[:SHORTEST_SECRET]) for value in values]
        places += [text.find("...") for value in values if value[-SHORTEST_SECRET:] in text]
        if found := [place for place in places if place >= 0]:
            text = text[: min(found)] + HIDDEN
    for value in values:
        text = text.replace(value, HIDDEN)
    return text
