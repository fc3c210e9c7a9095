"""Take the constants out of expressions.

A hole's place is made from the *step* that leads to the value it is compared with: the last
attribute or key of the source. So the same constant in each layer of a model is one hole.
"""

import ast
from typing import Any

from guardgen.pattern.parts import Parts, Renaming, can_be_hole
from guardgen.plan.equality import is_small_literal
from guardgen.plan.expand import BUILTIN_TYPES
from guardgen.spec.expression import NOT_LITERAL, VALUE, Expression, literal_of

Step = object
ANY_ITEM: Step = "[]"

_AXES = ("shape", "strides", "()")  # the steps after which a subscript is an axis, and so stays
_KEPT_TEXTS = ("", b"", "__dict__", "cpu", "cuda")  # which the planner looks at


class Expressions:
    """Each method gives the number of a part."""

    def __init__(self, parts: Parts, rename: Renaming) -> None:
        self._parts, self._rename = parts, rename
        self._opaque: dict[str, int] = {}
        self._known: dict[int, tuple[int, Step]] = {}  # sources share the trees of their owners
        self._value: Step = None  # what VALUE stands for

    def enter(self, taken: set[str]) -> None:
        """Start on a frame that binds these names."""
        self._rename.taken = taken
        self._known.clear()

    def source(self, expression: Expression, value: Step = None) -> tuple[int, Step]:
        """An expression that a call evaluates, with its last step."""
        self._value = value
        tree, step = self._tree(expression.tree)
        return self._parts.add(Expression, tree), step

    def size(self, size: Expression, place: object) -> int:
        if type(size.literal) is int:
            return self._constant(self._parts.hole(size.literal, place))
        if size.text == "_":  # even where a parameter has that name
            return self._parts.add(Expression, self._parts.add(ast.Name, "_"))
        return self.source(size)[0]

    def data(self, operand: Expression, place: object) -> int:
        """An operand that is compared by value. The planner takes a small literal apart."""
        if not is_small_literal(operand.literal):
            return self.opaque(operand)
        return self._parts.add(Expression, self._literal(operand.literal, place))

    def live(self, operand: Expression, place: object) -> int:
        """An operand that is a class, or is compared by identity."""
        if operand.literal is None or type(operand.literal) is bool:
            return self.data(operand, place)
        is_builtin = operand.text in BUILTIN_TYPES or operand.text == "type(None)"
        if is_builtin and operand.names.isdisjoint(self._rename.taken):
            return self.source(operand)[0]
        return self.opaque(operand)

    def opaque(self, operand: Expression) -> int:
        """An operand of which generated code knows only whether another is the same."""
        if (part := self._opaque.get(operand.text)) is None:
            name = self._parts.add(ast.Name, f"operand_{len(self._opaque)}")
            part = self._opaque[operand.text] = self._parts.add(Expression, name)
        return part

    def _constant(self, value: Any) -> int:
        return self._parts.add(Expression, self._parts.add(ast.Constant, value))

    def _literal(self, value: Any, place: object) -> int:
        add, kind = self._parts.add, type(value)
        if kind not in (tuple, list, dict):
            return add(ast.Constant, self._parts.hole(value, place))
        items = enumerate(value.values() if kind is dict else value)
        values = add(list, *[self._literal(item, (place, at)) for at, item in items])
        if kind is dict:
            return add(ast.Dict, add(list, *[self._literal(key, "text") for key in value]), values)
        return add(ast.Tuple if kind is tuple else ast.List, values)

    def _tree(self, tree: Any) -> tuple[int, Step]:
        if self._value is not None:  # the same tree may continue another source
            return self._new_tree(tree)
        if (known := self._known.get(id(tree))) is None:
            known = self._known[id(tree)] = self._new_tree(tree)
        return known

    def _new_tree(self, tree: Any) -> tuple[int, Step]:
        add, kind = self._parts.add, type(tree)
        if kind is ast.Attribute:
            return add(kind, self._tree(tree.value)[0], tree.attr), tree.attr
        if kind is ast.Name:
            return add(kind, self._rename(tree.id)), self._value if tree.id == VALUE else tree.id
        if kind is ast.Subscript:
            return self._subscript(tree)
        if kind is ast.Constant:
            is_text = type(value := tree.value) in (str, bytes) and value not in _KEPT_TEXTS
            part = self._literal(value, "text") if is_text else add(kind, self._parts.datum(value))
            return part, part
        if kind is ast.Compare:
            return self._comparison(tree)
        fields = (getattr(tree, name, None) for name in tree._fields if name != "ctx")
        part = add(kind, *map(self._field, fields))
        return part, "()" if kind is ast.Call else part

    def _field(self, field: Any) -> Any:
        if type(field) is list:
            return self._parts.add(list, *map(self._field, field))
        return self._tree(field)[0] if isinstance(field, ast.AST) else field

    def _subscript(self, tree: ast.Subscript) -> tuple[int, Step]:
        owner, step = self._tree(tree.value)
        key = tree.slice.value if type(tree.slice) is ast.Constant else None
        if type(key) is int and step not in _AXES:
            part = self._literal(key, (step, ANY_ITEM))
        else:
            part = self._tree(tree.slice)[0]
        is_name = type(key) is str and key.isidentifier()
        return self._parts.add(ast.Subscript, owner, part), key if is_name else ANY_ITEM

    def _comparison(self, tree: ast.Compare) -> tuple[int, Step]:
        """A number that something is compared with is a hole. One in arithmetic stays."""
        add, sides = self._parts.add, [tree.left, *tree.comparators]
        numbers = [_number(side) for side in sides]
        others = tuple(self._tree(s)[0] for s, n in zip(sides, numbers, strict=True) if n is None)
        left, *rest = (
            self._tree(side)[0] if number is None else self._literal(number, (others, at))
            for at, (side, number) in enumerate(zip(sides, numbers, strict=True))
        )
        part = add(ast.Compare, left, self._field(tree.ops), add(list, *rest))
        return part, part


def _number(tree: ast.expr) -> float | None:
    value: Any = literal_of(tree) if type(tree) in (ast.Constant, ast.UnaryOp) else NOT_LITERAL
    return value if type(value) in (int, float) and can_be_hole(value) else None
