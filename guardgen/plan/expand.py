"""Break a frame down into steps, in the order of plain top-to-bottom evaluation."""

from __future__ import annotations

import builtins
import itertools

from guardgen.plan import ops
from guardgen.plan.arrays import require_array
from guardgen.plan.equality import one_of, require_equal
from guardgen.plan.graph import ITEM, Branch, FirstOf, Hit, Plan, Routine
from guardgen.plan.path import Path
from guardgen.plan.results import result
from guardgen.plan.terms import Kind, Op, Term
from guardgen.spec import checks
from guardgen.spec.arrays import ArrayCheck, admits_subclasses
from guardgen.spec.expression import Expression
from guardgen.spec.holes import kind_of
from guardgen.spec.model import Frame, Node, Spec

BUILTIN_TYPES = frozenset(
    {"bool", "int", "float", "complex", "str", "bytes", "slice", "range"}
    | {"tuple", "list", "dict", "set", "frozenset"}
)

FIRST = Op("first", Kind.OBJECT, raises=True, once=True)  # of the items that `each` goes through


def expand(spec: Spec, frame: Frame) -> Plan:
    absent = (name for c in frame.checks if isinstance(c, checks.NoAttr) for name in c.names)
    modules = {it.name: it.module if it.alias else it.name for it in spec.imports}
    path = Path(names_of(spec, frame).get, probed := frozenset(absent), modules)
    return Plan(Expander(spec, path, probed).node(frame.root), path.symbols())


def names_of(spec: Spec, frame: Frame) -> dict[str, Term]:
    """What a frame knows before it has bound any symbol."""
    names = {name: ops.GLOBAL(data=name) for name in spec.global_names}
    return names | {p.name: ops.PARAMETER(data=p.name) for p in frame.parameters}


def builtin_type(spec: Spec, operand: Expression) -> str | None:
    """The builtin type that an operand plainly names, if any."""
    if not operand.names.isdisjoint(spec.global_names):
        return None
    if operand.text == "type(None)":
        return "NoneType"
    return operand.text if operand.text in BUILTIN_TYPES else None


class Expander:
    def __init__(self, spec: Spec, path: Path, probed: frozenset[str]) -> None:
        self.path = path
        self._spec, self._probed = spec, probed
        self._entries = itertools.count()

    def node(
        self, node: Node, has_rivals: bool = False, returns: Expression | None = None
    ) -> Branch:
        path, returns = self.path, node.returns or returns
        with path.branch() as steps:
            path.may_move = has_rivals
            for guard in node.guards:
                path.source = guard.source.text
                self.group(self._source(guard.source), guard.checks)
            self._distinct(node.distinct)
            for condition in node.where:
                path.source = condition.text
                path.require(path.translator.condition(condition.tree))
            if node.entries is None and returns:
                path.source = f"returns {returns}"
                path.require(result(path.translator.value(returns.tree)))
            path.settle(steps)
            if node.entries is None:
                then: Hit | FirstOf = Hit(next(self._entries))
            else:
                below = has_rivals or len(node.entries) > 1
                then = FirstOf(tuple(self.node(child, below, returns) for child in node.entries))
        return Branch(tuple(steps), then, node.name)

    def _source(self, source: Expression) -> Term:
        return self.path.read(self.path.translator.value(source.tree))

    def _distinct(self, sources: tuple[Expression, ...]) -> None:
        self.path.source = "distinct objects"
        values = [self._source(source) for source in sources]
        if len(values) == 2:
            self.path.require(ops.NOT(ops.IDENTICAL(*values)))
        elif len(values) > 2:
            self.path.require(ops.DISTINCT(*values))

    def group(self, value: Term, group: tuple[checks.Check, ...]) -> None:
        if checks.is_optional(group):
            others = tuple(check for check in group if not isinstance(check, checks.Optional))
            return self._any_of(value, ((checks.Is(Expression.constant(None)),), others))
        source = self.path.source
        for check in group:
            self.check(value, check, group)
            self.path.source = source

    def check(self, value: Term, check: checks.Check, group: tuple[checks.Check, ...]) -> None:
        path = self.path
        match check:
            case ArrayCheck():
                require_array(path, value, check, admits_subclasses(group))
            case checks.Optional() | checks.Message():
                pass
            case checks.Access():
                path.source += check.suffix
                self.group(path.read(path.follow(value, check.path)), check.checks)
            case checks.Type(operand) if name := builtin_type(self._spec, operand):
                path.require(ops.is_type(value, name))
            case checks.Type():
                path.require(ops.TYPE_IS_HELD(value, _operand(check)))
            case checks.IsInstance(operand) if self._is_instance(value, operand):
                pass
            case checks.IsInstance():
                path.require(ops.IS_INSTANCE(value, _operand(check)))
            case checks.Is():
                path.require(_identity(value, check))
            case checks.IsNot():
                path.require(ops.negate(_identity(value, check)))
            case checks.Equals() | checks.In():
                require_equal(path, value, check.operands())
            case checks.Len(size):
                path.require_size(path.read(ops.LEN(value)), size)
            case checks.Keys():
                path.require(ops.HAS_KEYS(value, _operand(check)))
            case checks.HasAttr(names):
                for name in names:
                    path.read(path.translator.attr(value, name))
            case checks.NoAttr(names):
                for name in names:
                    path.require(ops.IS_ABSENT(ops.LOOKUP(value, data=name)))
            case checks.Contains() | checks.Lacks():
                path.require(ops.NOT(ops.IS_ITERATOR(value)))
                for item in check.operands():
                    found = ops.IN(_item(item), value)
                    path.require(found if isinstance(check, checks.Contains) else ops.NOT(found))
            case checks.Truthy(expected):
                path.require(ops.truth(value) if expected else ops.negate(ops.truth(value)))
            case checks.Repr(text):
                path.require(ops.equates(ops.REPR(value), ops.literal(text)))
            case checks.Each(body) if self._binds(body):
                self._agreeing(value, body)
            case checks.Each(body):
                self._each(value, body)
            case checks.AnyOf(options):
                self._any_of(value, options)
            case _:
                raise AssertionError(f"no steps for {check}")

    def _is_instance(self, value: Term, operand: Expression) -> bool:
        """Whether the value's known type settles `isinstance` in its favour."""
        actual, wanted = self.path.facts.type_of(value), builtin_type(self._spec, operand)
        if actual not in BUILTIN_TYPES or wanted not in BUILTIN_TYPES:
            return False
        return issubclass(getattr(builtins, actual), getattr(builtins, wanted))

    def _any_of(self, value: Term, options: tuple[tuple[checks.Check, ...], ...]) -> None:
        bodies = []
        for option in options:
            with self.path.branch() as steps:
                self.group(value, option)
            if all(step.test is not ops.NEVER for step in steps):
                bodies.append(tuple(steps))
        tests = tuple(tuple(step.test for step in body) for body in bodies)
        if all(self._cannot_fail(test) for option in tests for test in option):
            self.path.require(ops.any_of(map(ops.all_of, tests)) if all(tests) else ops.ALWAYS)
        else:
            self.path.require(ops.OPTIONS(data=tests), bodies=tuple(bodies))

    def _cannot_fail(self, term: Term) -> bool:
        if self.path.facts.has_read(term):
            return True
        risky = term.op.raises or term.op in (ops.READ, ops.DENSE)
        return not risky and all(map(self._cannot_fail, term.args))

    def _binds(self, group: tuple[checks.Check, ...]) -> bool:
        sized = (c for c in checks.walk(group) if isinstance(c, checks.Len | checks.SizesCheck))
        names = (size.text for check in sized for size in check.expressions())
        return any(n.isidentifier() and n != "_" and not self.path.lookup(n) for n in names)

    def _agreeing(self, value: Term, body: tuple[checks.Check, ...]) -> None:
        """There are no items, or else the first binds the symbols for all."""
        with self.path.branch() as empty:
            self._each(value, (checks.AnyOf(()),))
        with self.path.branch() as agreeing:
            self.group(self.path.read(FIRST(value)), body)
            self._each(value, body)
        bodies = (tuple(agreeing), tuple(empty))
        tests = tuple(tuple(step.test for step in steps) for steps in bodies)
        self.path.require(ops.OPTIONS(data=tests), bodies=bodies)

    def _each(self, value: Term, body: tuple[checks.Check, ...]) -> None:
        """The body becomes a routine, with a parameter for each local name that it uses."""
        passed: dict[Term, Term] = {}

        def outside(name: str) -> Term | None:
            outer = self.path.lookup(name)
            if outer is None or outer.op is ops.GLOBAL:
                return outer
            parameter = ops.PARAMETER(data=name, kind=outer.kind)
            passed[parameter] = outer
            return parameter

        inner = Expander(self._spec, Path(outside, self._probed), self._probed)
        inner.path.source = "item"
        with inner.path.branch() as steps:
            inner.group(ITEM, body)
        routine = Routine(tuple(passed), tuple(step.test for step in steps))
        self.path.require(ops.EACH(value, *passed.values(), data=routine), bodies=(tuple(steps),))


def _operand(check: checks.Check) -> Term:
    (operand,) = check.operands()
    return ops.OPERAND(data=operand)


def _identity(value: Term, check: checks.Is | checks.IsNot) -> Term:
    literal = check.operand.literal
    if kind_of(literal) is bool and isinstance(check, checks.IsNot):
        return ops.IDENTICAL(value, ops.literal(literal))
    if literal is None or kind_of(literal) is bool:
        return one_of(value, [literal])
    return ops.IS_HELD(value, _operand(check))


def _item(operand: checks.Operand) -> Term:
    literal = operand.expression.literal
    is_plain = literal is None or issubclass(kind_of(literal), int | str | bytes)
    return ops.literal(literal) if is_plain else ops.OPERAND(data=operand)
