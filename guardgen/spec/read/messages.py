"""Read what a miss says, and what it raises."""

from __future__ import annotations

import ast
import builtins

from guardgen.runtime.words import message_names
from guardgen.spec.expression import NOT_LITERAL, Expression
from guardgen.spec.read.expressions import read_operand
from guardgen.spec.read.reader import Refusal, closest, quote, text_of
from guardgen.spec.read.scope import PARAMETER, SYMBOL, Scope
from guardgen.spec.read.values import Value


def read_message(value: Value, scope: Scope) -> str:
    """It is read after the checks that it is about, whose symbols it may show."""
    text = text_of(value, "text", "put a message in quotes if it starts with `{` or has `: `")
    if not text.strip():
        raise Refusal("a message cannot be empty", "write one, or leave `message` out")
    for name in message_names(text):
        if scope.kind(name) in (PARAMETER, SYMBOL):
            scope.use([name], value)
        elif scope.knows_parameters and name not in scope.reader.unread:
            hint = f"write `{{{{{name}}}}}` for the braces themselves"
            if meant := closest(name, scope.local_names()):
                hint = f"did you mean `{meant}`? If not, {hint}"
            raise Refusal(
                f"`{name}` is not a parameter, nor a symbol that is bound here", hint, name
            )
    return text


def read_exception(value: Value, scope: Scope) -> Expression:
    operand = read_operand(value, scope)
    text, hint = operand.text, "name a class, as in `raises: ValueError`"
    if isinstance(operand.tree, ast.Call):
        hint = "name the class alone, and put its text in a `message`"
    elif not scope.kind(text) and hasattr(builtins, text):
        kind = getattr(builtins, text)
        if isinstance(kind, type) and issubclass(kind, BaseException):
            return operand
    elif operand.literal is NOT_LITERAL and not isinstance(operand.tree, ast.Tuple | ast.List):
        return operand
    raise Refusal(f"{quote(text)} is not an exception class", hint)
