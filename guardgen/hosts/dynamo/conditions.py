"""From the Python that Dynamo runs last, on shapes and aliases, to `where` conditions."""

import ast
import builtins
import types
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from guardgen.hosts.dynamo.accessors import Accessors
from guardgen.hosts.dynamo.distributed import is_mesh
from guardgen.hosts.dynamo.externs import LOCALS, Externs
from guardgen.hosts.dynamo.lookups import look_up
from guardgen.hosts.dynamo.places import Place, parse
from guardgen.hosts.dynamo.recording import Epilogue
from guardgen.hosts.dynamo.tensors import TensorMatch
from guardgen.spec import checks
from guardgen.spec.expression import Expression
from guardgen.spec.read.reader import Refusal
from guardgen.spec.read.syntax import names_in

_DEFINITIONS = (types.ModuleType, type)
"""Unlike a tied weight, these are the same for every instance of a model that shares the entry."""


class Condition(NamedTuple):
    """A test, with the places that it reads. None if those are not known."""

    test: Expression
    places: tuple[Place, ...] | None = None


def call_of(function: str, argument: str) -> Condition:
    return Condition(parse(f"{function}({argument})"))


class Conditions:
    """Dynamo's sources become ours, and a tensor's sizes and strides become symbols."""

    def __init__(
        self, externs: Externs, places: Mapping[str, Place], tensors: Mapping[Place, TensorMatch]
    ) -> None:
        self.symbols: dict[Place, dict[tuple[str, int], str]] = defaultdict(dict)
        self._externs, self._places, self._tensors = externs, places, tensors

    def translate(self, epilogue: Epilogue) -> list[Condition] | None:
        """None if the language cannot say it."""
        try:
            trees = [ast.parse(text.strip(), mode="eval").body for text in epilogue.conditions]
            names = {name for tree in trees for name in names_in(tree)}
        except (Refusal, RecursionError):
            return None
        if not trees or not names <= {LOCALS, *epilogue.names, *vars(builtins)}:
            return None
        found = (self._condition(tree, epilogue.names) for tree in trees)
        return [condition for condition in found if condition]

    def identical(self, one: Place, other: Place) -> Condition | None:
        """None if each is held to the object itself, which fits a witness even across roots."""
        is_shared = issubclass(type(one.example), _DEFINITIONS) or is_mesh(one.example)
        if is_shared and one.example is other.example:
            for place in (one, other):
                place.require(checks.Is(self._externs.operand(place.example)), exact=False)
        if any(isinstance(check, checks.Is) and check in other.checks for check in one.checks):
            return None
        return Condition(parse(f"{one.source} is {other.source}"), (one, other))

    def _condition(self, tree: ast.expr, names: dict[str, Any]) -> Condition | None:
        match tree:
            case ast.Compare(left, [ast.Is()], [right]):
                one, other = self._reached(left), self._reached(right)
                if one and other:
                    return self.identical(one, other)
        read: list[Place] = []
        return Condition(Expression.from_tree(self._rewritten(tree, names, read)), tuple(read))

    def _reached(self, tree: ast.expr) -> Place | None:
        """The place of a source, which Dynamo's tree may stop short of."""
        if place := self._place(tree):
            return place
        match tree:
            case ast.Attribute(base, name) if owner := self._reached(base):
                if isinstance(stored := look_up(owner, name, self._externs), Place):
                    return stored
                return owner.step(f".{name}", getattr(owner.example, name))
            case ast.Subscript(base, ast.Constant(key)) if owner := self._reached(base):
                return owner.step(f"[{self._externs.text(key)}]", owner.example[key])
            case ast.Call(ast.Name("type"), [base], []) if owner := self._reached(base):
                return Accessors(self._externs).type_of(owner)
            case ast.Name(name):
                return self._places.get(name)
        return None

    def _place(self, tree: ast.AST) -> Place | None:
        is_source = isinstance(tree, ast.Attribute | ast.Subscript | ast.Call)
        return self._places.get(ast.unparse(tree)) if is_source else None

    def _rewritten(self, tree: Any, names: dict[str, Any], read: list[Place]) -> Any:
        match tree:
            case list():
                return [self._rewritten(item, names, read) for item in tree]
            case ast.Subscript(
                ast.Call(ast.Attribute(owner, "size" | "stride" as part), []),
                ast.Constant(int(axis)),
            ) if (tensor := self._place(owner)) and tensor in self._tensors:
                read.append(tensor)
                return parse(self._dimension(tensor, part, axis)).tree
            case ast.expr() if place := self._place(tree):
                read.append(place)
                return parse(place.source).tree
            case ast.Name(name) if name in names:
                return parse(self._externs.name(names[name], name)).tree
            case ast.AST():
                fields = ast.iter_fields(tree)
                return type(tree)(**{k: self._rewritten(v, names, read) for k, v in fields})
        return tree

    def _dimension(self, tensor: Place, part: str, axis: int) -> str:
        if (known := getattr(self._tensors[tensor], part)[axis]) is not None:
            return str(known)
        symbols = self.symbols[tensor]
        if (part, axis) not in symbols:
            hint = f"{tensor.source.removeprefix(LOCALS)} {part} {axis}"
            symbols[part, axis] = self._externs.fresh(hint)
        return symbols[part, axis]
