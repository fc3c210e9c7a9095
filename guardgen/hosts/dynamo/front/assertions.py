"""Take the assertions about its inputs' sizes and strides out of Inductor's code.

Each is a call from Python. The graph's shortcut checks them all at once, and leaves a call that
fails one to the code that still has it.
"""

import ast
import itertools
from array import array
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

from guardgen.hosts.dynamo.front.closures import nested_in, with_code


def without_assertions(call: Any) -> tuple[Callable[..., Any], bytes]:
    """The code, and for each input that it asserted about its position, rank, sizes and strides."""
    function = call.__func__ if type(call) is MethodType else call
    if type(function) is not FunctionType or function.__name__ != "call" or function.__closure__:
        return call, b""
    tree = _parse(function.__code__)
    match tree and tree.body:
        case [ast.If(body=[definition])] | [definition] if type(definition) is ast.FunctionDef:
            layouts = _strip(definition)
        case _:
            return call, b""
    assert tree
    (code,) = nested_in(compile(tree, function.__code__.co_filename, "exec"), "call")
    lean = with_code(function, code)
    return (lean if function is call else MethodType(lean, call.__self__)), layouts.tobytes()


def _parse(code: CodeType) -> ast.Module | None:
    """The function alone, in its lines and columns. Its file is named after its contents."""
    try:
        lines = Path(code.co_filename).read_text("utf-8").split("\n")[code.co_firstlineno - 1 :]
        indent = lines[0][: lines[0].index("def call(")]
        inside = f"{indent} "
        body = itertools.takewhile(lambda line: not line or line.startswith(inside), lines[1:])
        above = "\n" * (code.co_firstlineno - 2) + ("if True:" if indent else "")
        tree = ast.parse("\n".join([above, lines[0], *body]))
    except (OSError, LookupError, ValueError, SyntaxError):
        return None
    last = max(line or 0 for *_, line in code.co_lines())
    return tree if (tree.body[0].end_lineno or 0) >= last else None


def _strip(definition: ast.FunctionDef) -> "array[int]":
    layouts = array("q")
    match definition.body[0]:
        case ast.Assign([ast.Tuple(names)], ast.Name("args")):
            positions = {ast.unparse(name): position for position, name in enumerate(names)}
        case _:
            return layouts

    def visit(body: list[ast.stmt]) -> list[ast.stmt]:
        kept = []
        for statement in body:
            claims = _claims(statement)
            if claims and all(name in positions for name, _, _ in claims):
                for name, sizes, strides in claims:
                    layouts.extend((positions[name], len(sizes), *sizes, *strides))
                continue
            kept.append(statement)
            if type(statement) is ast.With:
                statement.body = visit(statement.body) or statement.body[:1]
            for node in ast.walk(statement):
                if type(node) is ast.Name and type(node.ctx) is ast.Store:
                    positions.pop(node.id, None)
        return kept

    definition.body[1:] = visit(definition.body[1:])
    return layouts


def _claims(statement: ast.stmt) -> list[tuple[str, tuple[int, ...], tuple[int, ...]]]:
    """The names, sizes and strides in an assertion. Nothing if any of them is dynamic."""
    match statement:
        case ast.Expr(ast.Call(ast.Name("assert_size_stride"), [name, sizes, strides, *_])):
            parts = [(name, sizes, strides)]
        case ast.Expr(
            ast.Call(
                ast.Name("assert_size_stride_grouped"),
                [ast.Tuple(names), ast.Tuple(all_sizes), ast.Tuple(all_strides), *_],
            )
        ):
            parts = list(zip(names, all_sizes, all_strides, strict=True))
        case _:
            return []
    try:
        return [(ast.unparse(n), ast.literal_eval(a), ast.literal_eval(b)) for n, a, b in parts]
    except ValueError:
        return []
