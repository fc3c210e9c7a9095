"""A frame's plan as a tree of boxes of text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guardgen.cli.tree.words import Words, constant
from guardgen.plan import plan
from guardgen.plan.graph import Branch, Case, Hit, Switch
from guardgen.spec.checks import Message, walk
from guardgen.spec.model import Condition, Frame, Spec

_WIDEST = 400


class Box(NamedTuple):
    """Tests that must all hold, and a last line that says what follows. Every line is printable."""

    lines: list[str]
    below: list[Box]
    is_hit: bool = False


def boxes(spec: Spec, frame: Frame) -> Box:
    title = f"{frame.name}({frame.signature()})"
    if frame.raises:
        title += f", which raises {frame.raises} on a miss"
    return _box(
        plan(spec, frame).root, [title, *dict.fromkeys(_messages(frame))], frame.entry_names
    )


def _messages(frame: Frame) -> Iterator[str]:
    """They are listed first, since merging moves the tests that they belong to."""
    for node in frame.root.walk():
        worded = [(node.name or "a node", node.message)]
        for guard in node.guards:
            texts = (check.text for check in walk(guard.checks) if isinstance(check, Message))
            worded += [(guard.source.text, text) for text in texts]
        worded += [(it.text, it.message) for it in node.where if isinstance(it, Condition)]
        yield from (f"says {text!r} if {what} fails" for what, text in worded if text)


def _box(branch: Branch, heading: Iterable[str], names: tuple[str, ...]) -> Box:
    words = Words()
    match branch.then:
        case Hit(entry):
            last, below = f"=> entry {entry} ({names[entry]})", []
        case Switch(_, cases) as switch:
            last = f"look up {', '.join(words.phrase(it).text for it in switch.subjects)}:"
            below = [_box(case.branch, _keys(switch, case), names) for case in cases]
        case _:
            last = "try in turn:" if branch.below else "=> no entry"
            below = [_box(child, [], names) for child in branch.below]
    lines = [*heading, *words.lines(branch.steps), last]
    return Box(list(map(_printable, lines)), below, isinstance(branch.then, Hit))


def _keys(switch: Switch, case: Case) -> list[str]:
    return [f"case {', '.join(map(constant, switch.subjects, key))}" for key in case.keys]


def _printable(line: str) -> str:
    line = line if len(line) <= _WIDEST else f"{line[:_WIDEST]}..."
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
