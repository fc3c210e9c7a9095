"""A spec that reads a graph's inputs from the frame's locals and globals."""

import ast
from collections.abc import Callable, Container
from typing import Any

import torch

from guardgen.spec.expression import Expression
from guardgen.spec.model import Frame, Node, Parameter, Spec

EXTERNS = {"as_tensor": torch._as_tensor_fullprec}

_BUILTINS = ("dict", "getattr", "list", "object", "type")  # which Dynamo's sources may name
_MOST = 4000  # inputs, beyond which the one C function would take too long to compile


class _Unreadable(Exception):
    pass


def watch(make_call: Callable[..., None], codegen: Any, name: str) -> None:
    """Note the sources as Dynamo writes the call of a graph. It forgets them soon after."""
    make_call(codegen, name)
    graph = codegen.tx.output
    graph.guardgen_inputs = [(each.source, each.pass_arg_as_tensor) for each in graph.graphargs]


def inputs_spec(output_graph: Any, frame_locals: Container[str]) -> Spec | None:
    """Its frame `inputs(L, G)` returns them as a list. None if only Dynamo's bytecode can."""
    arguments = output_graph.guardgen_inputs
    if len(arguments) > _MOST:
        return None
    try:
        reads = [_read_of(source, is_wrapped, frame_locals) for source, is_wrapped in arguments]
    except (_Unreadable, SyntaxError):
        return None
    root = Node(returns=Expression.from_tree(ast.List(reads, ast.Load())))
    return Spec((Frame("inputs", (Parameter("L"), Parameter("G")), root),), externs=(*EXTERNS,))


def _read_of(source: Any, is_wrapped: bool, frame_locals: Container[str]) -> ast.expr:
    if source is None:
        raise _Unreadable
    tree = ast.parse(f"as_tensor({source.name})" if is_wrapped else source.name, mode="eval").body
    _verify(tree, frame_locals)
    match tree:
        case ast.Subscript(ast.Call(ast.Attribute(_, "size" | "stride") as method, []), axis):
            return ast.Call(method, [axis], [])
    return tree


def _verify(tree: ast.expr, frame_locals: Container[str]) -> None:
    """Admit what the guards have evaluated too: a chain from a local or a global."""
    match tree:
        case ast.Subscript(ast.Name("L"), ast.Constant(name)) if name in frame_locals:
            pass
        case ast.Name(name) if name == "G" or name in _BUILTINS or name in EXTERNS:
            pass
        case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
            pass
        case ast.Attribute(owner):
            _verify(owner, frame_locals)
        case ast.Subscript(owner, key):
            _verify(owner, frame_locals)
            _verify(key, frame_locals)
        case ast.Call(function, values, []):
            for part in (function, *values):
                _verify(part, frame_locals)
        case _:
            raise _Unreadable
