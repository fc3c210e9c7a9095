import re

import pages
import pytest

PLAIN = [p for p in pages.PAGES if not (pages.needs(p, "torch") or pages.needs(p, "paddle"))]


@pytest.mark.parametrize("page", PLAIN, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    pages.check(page, tmp_path)


@pytest.mark.parametrize(
    "block",
    [
        "```python\n1 / 0\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
        "```console\n$ echo one\ntwo\n```",
        "```yaml\nframes: {f: {}}\n```",
    ],
)
def test_a_wrong_example_is_caught(block, tmp_path):
    (tmp_path / "page.md").write_text(f"{block}\n")
    with pytest.raises(AssertionError, match=r"page\.md:1"):
        pages.check(tmp_path / "page.md", tmp_path)


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
