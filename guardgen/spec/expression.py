"""Python expressions as a spec holds them: a tree and its normalised text."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final

from guardgen.errors import Position
from guardgen.spec.printer import is_negative
from guardgen.spec.printer import to_text as to_text

NOT_LITERAL: Final = object()
"""`Expression.literal` of an expression that has to be evaluated."""

VALUE: Final = "__value__"
"""The name that a continuation such as `.weight` starts from."""


@dataclass(frozen=True)
class Expression:
    """A source, a condition, a size or an operand. Two are equal when their text is."""

    text: str
    tree: ast.expr = field(compare=False, repr=False)
    at: Position | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_tree(cls, tree: ast.expr, at: Position | None = None) -> Expression:
        return cls(to_text(tree), tree, at)

    @classmethod
    def parse(cls, text: str, at: Position | None = None) -> Expression:
        """Parse trusted text. The loader checks a user's text against the language first."""
        return cls.from_tree(ast.parse(text, mode="eval").body, at)

    @classmethod
    def constant(
        cls, value: bool | float | str | bytes | None, at: Position | None = None
    ) -> Expression:
        return cls.from_tree(constant_tree(value), at)

    @classmethod
    def list_of(cls, items: Iterable[Expression]) -> Expression:
        return cls.from_tree(ast.List([item.tree for item in items], ast.Load()))

    @cached_property
    def literal(self) -> Any:
        """The value, if it is known without running anything, or else NOT_LITERAL."""
        return literal_of(self.tree)

    @cached_property
    def names(self) -> frozenset[str]:
        return names_of(self.tree)

    def __str__(self) -> str:
        return self.text


def constant_tree(value: bool | float | str | bytes | None) -> ast.expr:
    """As the parser would have it, which knows no negative numbers."""
    if isinstance(value, (int, float)) and is_negative(value):
        return ast.UnaryOp(ast.USub(), ast.Constant(-value))
    return ast.Constant(value)


def names_of(tree: ast.expr) -> frozenset[str]:
    while type(tree) is ast.Attribute or (
        type(tree) is ast.Subscript and type(tree.slice) is ast.Constant
    ):
        tree = tree.value  # most trees are such a chain, and `ast.walk` is slow
    nodes = (tree,) if type(tree) in (ast.Name, ast.Constant) else ast.walk(tree)
    return frozenset([node.id for node in nodes if type(node) is ast.Name])


def literal_of(tree: ast.expr) -> Any:
    if isinstance(tree, ast.Constant):
        return tree.value
    if isinstance(tree, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
        return NOT_LITERAL
    try:
        return ast.literal_eval(tree)
    except (ValueError, TypeError, OverflowError):
        return NOT_LITERAL
