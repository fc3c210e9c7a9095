"""The tables in docs/paddle.md that map another system's guard kinds to ours."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "paddle.md").read_text(encoding="utf-8")


def rows(heading):
    """The table with this first heading, as a dict of its two columns without their backticks."""
    (body,) = re.findall(rf"^\| {re.escape(heading)} \|.*\n\|[-|]+\n((?:\|.*\n)+)", PAGE, re.M)
    cells = (line.replace("`", "").strip("| ").split(" | ") for line in body.splitlines())
    return dict(cells)


class Examples(dict):
    """`@examples("row")` gives a row of a table its test."""

    def __call__(self, row):
        return lambda function: self.setdefault(row, function)
