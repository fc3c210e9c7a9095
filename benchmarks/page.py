"""Keep the tables and the chart of docs/performance.md up to date."""

import math
import re
from pathlib import Path

import jinja2

_PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
# The chart's label for a row, and that row's group and a pattern for its case.
_HEADLINES = {
    "Two tensors and an int, against Dynamo": ("tensors", "Two tensors and an int"),
    "64 entries, against Dynamo": ("tensors", "64 entries.*"),
    "1,000-guard model, hot loop, against Dynamo": ("models", r"1,\d+ guards, hot loop"),
    "The same, after a forward pass": ("models", r"1,\d+ guards, after a forward pass"),
    "19-argument launcher, against a Python key": ("launcher", "19 arguments, with.*"),
    "Python back end, 64 entries, against lambdas": ("python", "64 entries in turn, two arrays.*"),
}


def _section(group: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {group} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def save(group: str, table: str) -> None:
    page, count = _section(group).subn(lambda _: table, _PAGE.read_text("utf-8"), count=1)
    assert count == 1, f"{_PAGE} has no place for {group}"
    _PAGE.write_text(page, encoding="utf-8")
    _PAGE.with_name("speed.svg").write_text(_chart(page), encoding="utf-8")


def _chart(page: str) -> str:
    bars = []
    for label, (group, case) in _HEADLINES.items():
        table = "".join(_section(group).findall(page))
        if row := re.search(rf"(?m)^\| {case} \|.* ([\d.]+)x \|$", table):
            bars.append((label, float(row[1])))
    template = jinja2.Template(Path(__file__).with_name("chart.svg.jinja").read_text())
    return template.render(bars=bars, log10=math.log10) + "\n"
