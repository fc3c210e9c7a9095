"""Trees of boxes as lines for a terminal, for Graphviz or for Mermaid."""

import re
from collections.abc import Iterator, Sequence

from guardgen.cli.tree.boxes import Box

# Mermaid reads a label as Markdown, HTML and a little of its own language.
_MERMAID_SPECIAL = re.compile(r"[^\w .,()=']|\b_|_\b|__|(?<=direction) ")


def text(trees: Sequence[Box]) -> Iterator[str]:
    for number, tree in enumerate(trees):
        if number:
            yield ""
        yield from _branch(tree, "", "  ")


def _branch(box: Box, first: str, others: str) -> Iterator[str]:
    for place, line in enumerate(box.lines):
        yield (others if place else first) + line
    for child in box.below:
        fork, stem = ("└─ ", "   ") if child is box.below[-1] else ("├─ ", "│  ")
        yield from _branch(child, others + fork, others + stem)


def dot(trees: Sequence[Box]) -> Iterator[str]:
    yield "digraph guards {"
    yield "  rankdir=LR; ordering=out; node [shape=box, fontname=monospace];"
    for name, box, parent, turn in _numbered(trees):
        label = "\n    + ".join(f'"{_dot_text(line)}\\l"' for line in box.lines)
        yield f"  {name} [{'style=rounded, ' if box.is_hit else ''}label={label}];"
        if parent:
            yield f"  {parent} -> {name} [label={turn}];"
    yield "}"


def _dot_text(line: str) -> str:
    return line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def mermaid(trees: Sequence[Box]) -> Iterator[str]:
    yield "flowchart LR"
    for name, box, parent, turn in _numbered(trees):
        label = "<br>".join(map(_mermaid_text, box.lines))
        yield f'  {name}("{label}")' if box.is_hit else f'  {name}["{label}"]'
        if parent:
            yield f"  {parent} -->|{turn}| {name}"


def _mermaid_text(line: str) -> str:
    line = line.replace("  ", "\N{NO-BREAK SPACE}" * 2)  # or an indent would collapse
    return _MERMAID_SPECIAL.sub(lambda special: "".join(f"#{ord(c)};" for c in special[0]), line)


def _numbered(boxes: Sequence[Box], parent: str = "") -> Iterator[tuple[str, Box, str, int]]:
    """Each box with its name, its parent's name, and its place below that, counted from 1."""
    for turn, box in enumerate(boxes, 1):
        name = f"{parent}_{turn}" if parent else f"box{turn}"
        yield name, box, parent, turn
        yield from _numbered(box.below, name)
