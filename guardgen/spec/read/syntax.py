"""The part of Python that a spec may use."""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from guardgen.spec import limits
from guardgen.spec.expression import VALUE
from guardgen.spec.read.reader import Refusal, quote

_FILE = "<guardgen expression>"
_CHAIN = re.compile(r"([A-Za-z_]\w*)(?:\.[A-Za-z_]\w*|\[\d+\]|\['\w*'\]|\[\"\w*\"\])*", re.ASCII)
_STRING = re.compile(r"""(?<!\\)('{3}|"{3}|'|")(?:\\.|[^\\])*?\1""", re.DOTALL)
_LARGEST_INT = 10**limits.INT_DIGITS
_HELPER = "move it into a function, and name that in `imports` or `externs`"
_REFUSED = {
    "Lambda": ("a lambda", _HELPER),
    **dict.fromkeys(
        ("ListComp", "SetComp", "DictComp", "GeneratorExp"),
        ("a comprehension", f"use `each`, or {_HELPER}"),
    ),
    "JoinedStr": ("an f-string", "use `+` or `format`"),
    "TemplateStr": ("a t-string", "use `+` or `format`"),
    "NamedExpr": ("`:=`", "repeat the expression: it is still evaluated once"),
    "Await": ("`await`", ""),
    "Yield": ("`yield`", ""),
    "YieldFrom": ("`yield`", ""),
    "Starred": ("unpacking with `*` or `**`", "write the items out"),
}
_OTHER_LANGUAGES = (
    (r"\$[{\w]", "`$name` stands for a value only in a node that has `for`, or below one"),
    (r"&&", "write `and`"),
    (r"\|\|", "write `or`"),
    (r"!(?!=)", "write `not`"),
    (r"^[^(]*[^=!<>(]=[^=]", "compare with `==`"),
    (r"[\u2018\u2019\u201c\u201d]", "use straight quotes"),
)


def identifier(text: str, what: str) -> str:
    """A name as Python would read it."""
    name = unicodedata.normalize("NFKC", text)
    if not text.isidentifier():
        hint = "list several as [a, b]" if "," in text else "use letters, digits and underscores"
        raise Refusal(f"{quote(text)} is not a valid name for {what}", hint)
    if keyword.iskeyword(name) or name in (VALUE, "__debug__"):
        raise Refusal(f"`{name}` is reserved, and cannot name {what}", "choose another name", name)
    return name


def parse_expression(text: str) -> tuple[ast.expr, list[str]]:
    """The tree of a user's expression, and the names in it from left to right."""
    text = text.strip()
    chain = _CHAIN.fullmatch(text) if len(text) < limits.EXPRESSION_DEPTH else None
    if chain and not keyword.iskeyword(chain[1]):  # one name, and nothing to warn about
        with suppress(SyntaxError):
            return ast.parse(text, mode="eval").body, [chain[1]]
    with strict_syntax(text):
        if "\n" in text:
            ast.parse(f"[{text}\n]", _FILE, "eval")  # so that it cannot close the parenthesis
        tree = ast.parse(f"({text}\n)" if "\n" in text else text, _FILE, "eval").body
    return tree, check_expression(tree, text)


def check_expression(tree: ast.expr, text: str) -> list[str]:
    """Hold a tree to the language, and give the names in it."""
    names = names_in(tree)
    with strict_syntax(text):
        compile(ast.Expression(tree), _FILE, "eval")  # finds `x is 1` and `f(a=1, a=2)`
    return names


def parse_function(signature: str) -> ast.FunctionDef:
    with strict_syntax(signature, "signature"):
        match ast.parse(f"def f{signature}: pass", _FILE).body:
            case [ast.FunctionDef(body=[ast.Pass()]) as function]:
                return function
        raise SyntaxError("it goes on after the parameters")


def refuse_comment(text: str) -> None:
    """Refuse a Python comment in text whose lines YAML has joined: it would swallow the rest."""
    if "#" in text and "#" in without_strings(text):
        hint = "move the comment out of the value, or start the value with `|`"
        raise Refusal("`#` hides the rest of this value from Python", hint)


def without_strings(text: str) -> str:
    """Python text less its complete string literals."""
    return _STRING.sub("", text[: limits.EXPRESSION_LENGTH])


def names_in(tree: ast.expr, depth: int = 0) -> list[str]:
    """The names in a tree that lies `depth` deep, once every node is found to be allowed."""
    names = []
    pending: list[tuple[ast.AST, int]] = [(tree, depth)]
    while pending:
        node, depth = pending.pop()
        if depth > limits.EXPRESSION_DEPTH:
            raise too_deep()
        if type(node) is ast.Name:
            names.append(node.id)
        elif type(node) is ast.Attribute:
            pending.append((node.value, depth + 1))
        elif type(node) is ast.Constant:
            if type(node.value) is int:
                checked_int(node.value)
        elif refused := _REFUSED.get("Starred" if _unpacks(node) else type(node).__name__):
            raise Refusal(f"{refused[0]} is not allowed in a spec", refused[1])
        else:
            children = [child for child in ast.iter_child_nodes(node) if child._fields]
            pending += [(child, depth + 1) for child in reversed(children)]
    return names


def checked_int(number: int) -> int:
    if number >= _LARGEST_INT:
        raise too_many_digits()
    return number


def too_deep() -> Refusal:
    return Refusal(f"this value is nested more than {limits.EXPRESSION_DEPTH} deep", _HELPER)


def too_many_digits() -> Refusal:
    return Refusal(f"this number has more than {limits.INT_DIGITS:,} digits")


def _unpacks(node: ast.AST) -> bool:
    if isinstance(node, ast.Dict):
        return None in node.keys
    return isinstance(node, ast.keyword) and node.arg is None


@contextmanager
def strict_syntax(text: str, what: str = "expression") -> Iterator[None]:
    """Refuse what Python would only warn about, so that generated code never warns."""
    if len(text) > limits.EXPRESSION_LENGTH:
        raise Refusal(f"this {what} is longer than {limits.EXPRESSION_LENGTH:,} characters")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", module=_FILE)
            yield
    except (RecursionError, MemoryError):
        raise too_deep() from None
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", str(error)).partition(" (detected at")[0]
        hint = next((hint for sign, hint in _OTHER_LANGUAGES if re.search(sign, text)), "")
        if "unterminated string" in reason:
            hint = "YAML starts a comment at ` #`: if the string holds one, quote the whole value"
        raise Refusal(f"{quote(text)} is not a valid {what}: {reason}", hint) from None
