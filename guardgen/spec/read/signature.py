"""Read a frame's signature."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from guardgen.spec.expression import Expression
from guardgen.spec.model import Parameter, ParameterKind
from guardgen.spec.read.reader import Refusal, text_of
from guardgen.spec.read.scope import PARAMETER, Scope
from guardgen.spec.read.syntax import check_expression, identifier, parse_function, refuse_comment
from guardgen.spec.read.values import Scalar, Value

SIGNATURE_HINT = "write it as Python does: `signature: (x, n=1)`"


def read_signature(value: Value, scope: Scope) -> tuple[Parameter, ...]:
    """The parameters, which this declares. Annotations are dropped."""
    text = text_of(value, "a signature", SIGNATURE_HINT).strip()
    if isinstance(value, Scalar) and value.style != "|":
        refuse_comment(text)
    function = parse_function(text if text.startswith("(") else f"({text})")
    written = list(_parameters(function.args))
    for name, _, _ in written:
        if kind := scope.declared.get(identifier(name, PARAMETER)):
            clash = Refusal(f"the parameter `{name}` is already {kind}", "rename one of them", name)
            scope.reader.refuse(value, clash)
        else:
            scope.declared[name] = PARAMETER
    parameters = []
    for name, parameter_kind, tree in written:
        default = None
        if tree:
            names = check_expression(tree, text)
            scope.use_in_operand(names, value)
            default = Expression.from_tree(tree, scope.reader.position(value))
        parameters.append(Parameter(name, parameter_kind, default))
    return tuple(parameters)


def _parameters(args: ast.arguments) -> Iterator[tuple[str, ParameterKind, ast.expr | None]]:
    positional = [(arg, ParameterKind.POSITIONAL_ONLY) for arg in args.posonlyargs]
    positional += [(arg, ParameterKind.POSITIONAL_OR_KEYWORD) for arg in args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    for (arg, kind), default in zip(positional, defaults, strict=True):
        yield arg.arg, kind, default
    if args.vararg:
        yield args.vararg.arg, ParameterKind.VAR_POSITIONAL, None
    for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
        yield arg.arg, ParameterKind.KEYWORD_ONLY, default
    if args.kwarg:
        yield args.kwarg.arg, ParameterKind.VAR_KEYWORD, None
