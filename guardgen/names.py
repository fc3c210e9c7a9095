"""Names for generated code: after what a thing holds, and never clashing with the spec's own."""

import re
from collections.abc import Callable

_LONGEST = 40


def identifier(text: str) -> str:
    """The last few ASCII words of the text, joined by underscores. It starts with a letter."""
    words = re.findall(r"[A-Za-z0-9]+", text)
    while len(words) > 1 and (sum(map(len, words)) + len(words) > _LONGEST or words[0].isdigit()):
        del words[0]
    name = "_".join(words)[:_LONGEST]
    return name if name[:1].isalpha() else f"value_{name}".rstrip("_")


class Names:
    """One namespace."""

    def __init__(
        self, is_reserved: Callable[[str], bool], style: Callable[[str], str] = str
    ) -> None:
        self._is_reserved, self._style = is_reserved, style
        self._taken: dict[str, int] = {}  # with the last suffix that each has been given

    def __copy__(self) -> "Names":
        names = Names(self._is_reserved, self._style)
        names._taken = dict(self._taken)
        return names

    def fresh(self, hint: str, prefix: str = "") -> str:
        name = stem = prefix + self._style(identifier(hint))
        while name in self._taken or self._is_reserved(name):
            self._taken[stem] = self._taken.get(stem, 1) + 1
            name = f"{stem}_{self._taken[stem]}"
        self._taken[name] = 1
        return name
