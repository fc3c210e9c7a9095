"""Keep the tables and the chart of docs/performance.md up to date."""

import math
import re
from pathlib import Path

import jinja2

_PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
# The chart's label for a row, and that row's group and a pattern for its case.
_HEADLINES = {
    "torch.compile: a small function, the whole call": ("whole_calls", "RMS norm: the whole call"),
    "torch.compile: a narrow GPT-2, the overhead": ("whole_calls", "GPT-2.*: all but.*"),
    "Triton: a launch with 19 arguments": ("triton_host", "19 arguments.*against Triton"),
    "Triton: a launch of an autotuned kernel": ("triton_host", "`heuristics`.*against Triton"),
    "An attention kernel's checks, against asserts": ("attention", "C, .*"),
    "1,000-guard model, against Dynamo's guards": ("models", r"1,\d+ guards, hot loop"),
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
