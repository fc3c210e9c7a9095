"""The places where YAML does not read what a Python programmer meant."""

from __future__ import annotations

import re
from itertools import pairwise

from guardgen.spec import limits
from guardgen.spec.read.reader import quote
from guardgen.spec.read.syntax import without_strings
from guardgen.spec.read.values import Flawed, Scalar, Value, is_empty

_OPENING = re.compile(r"""[("']""")
_END_OF_KEY = re.compile(r""":(?!\S)|(?<=["']):""")
_THOUSANDS = re.compile("0[0-9]{2}")
_BLOCK_STYLE = "write it on a line of its own, outside {...} and [...]"

_PASTED = (
    ("\xa0", "replace the no-break space, on this line or the one above, with an ordinary one"),
    ("^```", "remove the Markdown fence"),
    (r"^\s*//", "a comment starts with `#`"),
)

# Something in YAML's complaint, something in the line, and the likely cure. The first to fit wins.
_SYNTAX_HINTS = (
    ("", r"^ *\t", "indent with spaces: YAML does not allow tabs there"),
    ("Unicode", "", r"write the character itself, or one escape such as \U0001F600"),
    ("escape", "", "a backslash starts an escape in double quotes: use single quotes"),
    ("end of stream", "", "close the quotes"),
    ("", r"^\s*\[.*\]\S+:(\s|$)", "put the whole key in quotes, as in '[0].weight'"),
    (
        "expected ','",
        r"[\w)][\[{]",
        f"YAML takes this bracket for its own: quote the expression, or {_BLOCK_STYLE}",
    ),
    ("expected ','", "", "close the bracket, or quote the text that YAML takes for its own"),
    ("mapping values", r": .*: ", "YAML takes `: ` for a mapping: put the whole value in quotes"),
    (
        "did not find expected",
        r"""[:-] +(".*"|'.*'|\[.*\]|\{.*\}) *[^\s#:]""",
        "YAML ends a value at its closing quote or bracket: put all of it in quotes or parentheses",
    ),
    ("cannot start any token|alphabetic", "", "put the value in quotes"),
    ("", "", "check the indentation, and quote text that holds YAML's own punctuation"),
)


def syntax_hint(complaint: str, line: str, line_above: str) -> str:
    """How to mend a line that is not YAML."""
    for sign, hint in _PASTED:  # which YAML may notice only a line later
        if re.search(sign, line) or re.search(sign, line_above):
            return hint
    return next(
        hint
        for in_complaint, in_line, hint in _SYNTAX_HINTS
        if re.search(in_complaint, complaint) and re.search(in_line, line[:400])
    )


def is_long_key(line: str, column: int, *, is_start: bool) -> bool:
    """Whether the key that starts at this column, or else ends there, is too long for YAML."""
    for before, end in pairwise([0, *(colon.start() for colon in _END_OF_KEY.finditer(line))]):
        if end >= column:
            return (is_start or end == column) and end - before > limits.KEY_LENGTH
    return False


def tagged(value: Value, tag: str) -> Flawed:
    if tag == "!py":
        hint = 'put the expression in quotes, as in !py "[a, b]"'
        return Flawed(value.mark, "`!py` is followed by a YAML list or mapping", hint, value)
    tag = tag.replace("tag:yaml.org,2002:", "!!")
    hint = "negate with `not`, and put a string in quotes; the only tag is `!py`"
    return Flawed(value.mark, f"YAML reads `{tag}` as a tag", hint, value)


def several_lines(scalar: Scalar) -> Flawed:
    hint = "check the indentation of the next line, or start a long value with `>-` or `|`"
    return Flawed(scalar.mark, "this unquoted value runs over several lines", hint, scalar)


def cut_at_comma(collection: Value, parts: list[Value]) -> Flawed | None:
    """Notice `[(1, 2)]`, which is a list of the two halves `(1` and `2)`, and `[1,024]`."""
    for part, following in pairwise(parts):
        if not isinstance(part, Scalar) or part.style:
            continue
        if _is_unfinished(part.text):
            hint = f'{_BLOCK_STYLE}, or quote it: "f(a, b)" or, for data, !py "(1, 2)"'
        elif _is_thousands(part, following):
            hint = "write a number without commas, or put a space after the comma"
        else:
            continue
        message = f"YAML ends this value at the comma, which leaves {quote(part.text)}"
        return Flawed(part.mark, message, hint, collection)
    return None


def _is_unfinished(text: str) -> bool:
    if not _OPENING.search(text):
        return False
    rest = without_strings(text)
    return rest.count("(") > rest.count(")") or "'" in rest or '"' in rest


def _is_thousands(part: Scalar, following: Value) -> bool:
    return (
        part.text[-1:].isdigit()
        and isinstance(following, Scalar)
        and following.is_plain
        and following.mark.column == part.mark.column + len(part.text) + 1
        and bool(_THOUSANDS.match(following.text))
    )


def key_without_value(collection: Value, pairs: list[tuple[Value, Value]]) -> Flawed | None:
    """Notice `{1, 2}`, which is a mapping of two keys to null."""
    for key, value in pairs:
        if is_empty(value) and isinstance(key, Scalar):
            hint = 'write `key: value`; a set is !py "{1, 2}"'
            if ":" in key.text:
                hint = f"put a space after the colon: `{key.text.replace(':', ': ', 1)}`"
            return Flawed(key.mark, f"the key {quote(key.text)} has no value", hint, collection)
    return None
