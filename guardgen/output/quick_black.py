"""What black makes of a generated module, without waiting for black to read all of it.

black lays a line out by the kinds and lengths of its tokens, and guards come in few such shapes.
So each shape goes through black once. The outline that is left goes through a function at a time,
so the helpers that a build's modules have in common go through once too.
"""

import ast
import itertools
import keyword
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import black
from black.mode import TargetVersion

_MODE = black.Mode({TargetVersion.PY310})
_WORD = re.compile(r"\b([A-Za-z_]\w*|\d+\b)", re.ASCII)
_FIXED = re.compile(r" *(#.*|else:|try:|except .*|while True:.*)?")
_GAP = re.compile(r"(?m)^ *pass  # gap$")
_SKIPPED = re.compile(r"(?m)^( *)(?:return |_\w+ = ).*\{\n(?:\1[ }].*\n)*?\1\}  # fmt: skip$")
_FUNCTION = re.compile(r"\n\n\n(?=def )")
_remembered = lru_cache(maxsize=8192)


def laid_out(source: str, *, is_stub: bool) -> str:
    if is_stub:
        return black.format_str(source, mode=replace(_MODE, is_pyi=True))
    skipped = [match[0] for match in _SKIPPED.finditer(source)][::-1]
    text = _laid_out(_SKIPPED.sub(r"\1__skipped__ = 0", source))
    return re.sub(r"(?m)^ *__skipped__ = 0$", lambda _: skipped.pop(), text)


def _laid_out(source: str) -> str:
    lines, done = source.split("\n"), 0
    outline: list[str] = []
    fillings: list[str] = []
    for start, end, indent in _plain_runs(ast.parse(source)):
        if any("  # " in line and not _FIXED.fullmatch(line) for line in lines[start:end]):
            continue  # a comment after code has rules of its own
        outline += [*lines[done:start], f"{' ' * indent}pass  # gap"]
        most = "\n\n" if indent else "\n\n\n"
        fillings.append(re.sub(f"{most}\n+", most, "\n".join(map(_line, lines[start:end]))))
        done = end
    parts = _FUNCTION.split("\n".join([*outline, *lines[done:]]))
    fillings.reverse()
    return _GAP.sub(lambda _: fillings.pop(), "\n\n".join(map(_part, parts)))


def _plain_runs(scope: ast.Module | ast.FunctionDef) -> Iterator[tuple[int, int, int]]:
    """The lines and indent of each stretch that has one statement or header on each line."""
    for is_plain, (*run,) in itertools.groupby(scope.body, _is_plain):
        if is_plain:
            yield run[0].lineno - 1, run[-1].end_lineno or 0, run[0].col_offset
        for statement in run:
            if isinstance(statement, ast.FunctionDef):
                yield from _plain_runs(statement)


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


@_remembered
def _part(text: str) -> str:
    return black.format_str(text, mode=_MODE)


@_remembered
def _line(line: str) -> str:
    if _FIXED.fullmatch(line):
        return line
    if line.isascii() and "'" not in line and "\\" not in line:  # so no string has a prefix
        pieces = _WORD.split(line)
        words = pieces[1::2]
        pieces[1::2] = map(_stand_in, words)
        laid = list(_pieces_by_black("".join(pieces)))
        if len(laid) == len(pieces):  # as it is unless black has respelled a number
            laid[1::2] = words
            return "".join(laid)
    return "".join(_pieces_by_black(line))


@_remembered
def _stand_in(word: str) -> str:
    return word if keyword.iskeyword(word) else ("1" if word.isdigit() else "x") * len(word)


@_remembered
def _pieces_by_black(line: str) -> tuple[str, ...]:
    """The line as laid out: what lies between words, and words, in turn."""
    code = line.lstrip()
    indent, body = " " * (len(line) - len(code)), "\n    pass" * code.endswith(":")
    mode = replace(_MODE, line_length=max(1, _MODE.line_length - len(indent)))
    text = black.format_str(code + body, mode=mode).removesuffix(f"{body}\n")
    return tuple(_WORD.split(indent + text.replace("\n", f"\n{indent}")))
