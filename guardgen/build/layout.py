"""What black makes of a generated module, without waiting for black to read all of a large one.

black lays a line out by the kinds and lengths of its tokens, and guards come in few such shapes.
So in a large module each shape goes through black once, and the rest goes through without them.
"""

import ast
import keyword
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import black
from black.mode import TargetVersion

_LARGE = 1000  # lines
_MODE = black.Mode({TargetVersion.PY310})
_WORD = re.compile(rf"\b(?!(?:{'|'.join(keyword.kwlist)})\b)(?:[A-Za-z_]\w*|\d+)\b")
_FIXED = re.compile(r"(#.*|else:|try:|except .*|while True:.*)?")
_GAP = re.compile(r"(?m)^ +pass  # guards (\d+)$")


def laid_out(source: str, *, is_stub: bool) -> str:
    lines = source.split("\n")
    if is_stub or len(lines) < _LARGE:
        return black.format_str(source, mode=replace(_MODE, is_pyi=is_stub))
    bodies: list[str] = []
    for start, end, indent in sorted(_plain_bodies(ast.parse(source)), reverse=True):
        if any("  # " in line and not _FIXED.fullmatch(line.lstrip()) for line in lines[start:end]):
            continue  # a comment after code has rules of its own
        body = "\n".join(map(_line, lines[start:end]))
        lines[start:end] = [f"{' ' * indent}pass  # guards {len(bodies)}"]
        bodies.append(re.sub(r"\n{3,}", "\n\n", body))
    return _GAP.sub(lambda gap: bodies[int(gap[1])], black.format_str("\n".join(lines), mode=_MODE))


def _plain_bodies(scope: ast.Module | ast.FunctionDef) -> Iterator[tuple[int, int, int]]:
    """The lines and indent of each function body that has one statement or header on each line."""
    for function in scope.body:
        if isinstance(function, ast.FunctionDef):
            body = function.body[bool(ast.get_docstring(function)) :]
            if body and all(map(_is_plain, body)):
                yield body[0].lineno - 1, function.end_lineno or 0, body[0].col_offset
            else:
                yield from _plain_bodies(function)


def _is_plain(node: ast.stmt) -> bool:
    match node:
        case ast.If(test, body, orelse) | ast.While(test, body, orelse):
            is_elif = any(inner.col_offset == node.col_offset for inner in orelse)
            is_short = test.end_lineno == node.lineno
            return is_short and not is_elif and all(map(_is_plain, body + orelse))
        case ast.For(body=body, orelse=[]):
            return node.iter.end_lineno == node.lineno and all(map(_is_plain, body))
        case ast.Try(body, [handler], [], []):
            return all(map(_is_plain, body + handler.body))
    is_simple = isinstance(node, ast.Assign | ast.Return | ast.Break | ast.Pass)
    return is_simple and node.end_lineno == node.lineno


def _line(line: str) -> str:
    if _FIXED.fullmatch(line.lstrip()):
        return line
    if line.isascii() and not re.search(r"['\\]", line):  # with neither, no string has a prefix
        shape = _WORD.sub(lambda word: "x1"[word[0][0].isdigit()] * len(word[0]), line)
        words, text = _WORD.findall(line)[::-1], _by_black(shape)
        if len(_WORD.findall(text)) == len(words):  # as it is unless black has respelled a number
            return _WORD.sub(lambda _: words.pop(), text)
    return _by_black(line)


@lru_cache(maxsize=4096)
def _by_black(line: str) -> str:
    code = line.lstrip()
    indent, body = " " * (len(line) - len(code)), "\n    pass" * code.endswith(":")
    mode = replace(_MODE, line_length=max(1, _MODE.line_length - len(indent)))
    text = black.format_str(code + body, mode=mode).removesuffix(f"{body}\n")
    return indent + text.replace("\n", f"\n{indent}")
