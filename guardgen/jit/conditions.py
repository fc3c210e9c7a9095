"""What a compiler for dynamic shapes assumed of the sizes, beyond what it was told."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from guardgen.guards.clauses import substituted
from guardgen.jit.builder import Builder, Trace
from guardgen.jit.keeping import kept_by
from guardgen.jit.reading.storage import is_tensor
from guardgen.jit.shapes import Shapes
from guardgen.spec.expression import Expression

_PLACEHOLDER = re.compile(r"L\['t(\d+)'\](?:\.size\(\)\[(\d+)\])?")


def stated(conditions: str | Iterable[str], shapes: Shapes, builder: Builder) -> list[Expression]:
    """Expressions over the names of dimensions, the parameters and builtins."""
    found = []
    for text in [conditions] if isinstance(conditions, str) else conditions:
        try:
            condition = Expression.parse(text)
        except (SyntaxError, TypeError):
            raise ValueError(f"the condition {text!r} is not an expression") from None
        known = {*shapes.symbols, *builder.arguments, *vars(sys.modules["builtins"])}
        if unknown := sorted(condition.names - known):
            raise ValueError(f"`{unknown[0]}` in `{text}` names no dimension and no parameter")
        found.append(substituted(condition, shapes.symbols))
    return found


def of_graphs(target: object, shapes: Shapes, builder: Builder) -> Iterator[Expression]:
    """The conditions of each `GraphModule` that the target is, or holds."""
    kind: Any = getattr(sys.modules.get("torch.fx"), "GraphModule", ())
    tensors = [trace for trace in builder.passed.values() if is_tensor(trace.value)]
    for graph in kept_by(target, {id(builder.fn), *builder.aliases.first}) if tensors else ():
        if issubclass(type(graph), kind):
            nodes = (node for node in graph.graph.nodes if node.op == "placeholder")
            examples = [node.meta.get("val", node.meta.get("example_value")) for node in nodes]
            yield from _of_graph([each for each in examples if is_tensor(each)], tensors, shapes)


def _of_graph(examples: list[Any], tensors: list[Trace], shapes: Shapes) -> Iterator[Expression]:
    """Where it is not plain which argument a placeholder stands for, the shapes are left fixed."""
    sizes = [tuple(n if type(n) is int else n.node.hint for n in each.shape) for each in examples]
    environment = getattr(getattr(next(iter(examples), None), "fake_mode", None), "shape_env", None)
    matched = _matched(sizes, tensors)
    if examples and (matched is None or environment is None):
        yield from (Expression.parse(f"{name} == {size}") for name, size in shapes.sizes.items())
    elif matched and environment:
        text = environment.produce_guards_expression(examples, ignore_static=False) or "True"
        yield from _translated(text, matched, shapes)


def _matched(sizes: list[tuple[int, ...]], tensors: list[Trace]) -> list[Trace] | None:
    """The arguments of each shape stand for the placeholders of that shape, in order."""
    left = list(tensors)
    matched = []
    for size in sizes:
        fitting = [trace for trace in tensors if tuple(trace.value.shape) == size]
        if len(fitting) != sizes.count(size):
            return None
        matched.append(next(trace for trace in fitting if trace in left))
        left.remove(matched[-1])
    return matched


def _translated(text: str, matched: list[Trace], shapes: Shapes) -> Iterator[Expression]:
    """From torch's words for the placeholders to the guards' own for the arguments."""
    builder = matched[0].builder

    def spelled(found: re.Match[str]) -> str:
        trace, axis = matched[int(found[1])], found[2]
        if axis is None:
            return trace.source.text
        return shapes.size_of(trace.value, int(axis)) or f"{trace.source}.shape[{axis}]"

    helpers = sys.modules["torch.fx.experimental.symbolic_shapes"].SYMPY_INTERP
    for name in Expression.parse(text).names & helpers.keys():
        text = re.sub(
            rf"(?<![\w.]){name}\b", builder.constant(helpers[name], name).source.text, text
        )
    tree = Expression.parse(_PLACEHOLDER.sub(spelled, text)).tree
    is_conjunction = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
    for part in tree.values if isinstance(tree, ast.BoolOp) and is_conjunction else [tree]:
        yield Expression.from_tree(part)
