"""Write down the steps on the way to an entry, leaving out those that earlier ones imply."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from guardgen.plan import ops
from guardgen.plan.facts import Facts
from guardgen.plan.graph import Step
from guardgen.plan.metadata import Metadata
from guardgen.plan.remainders import native_remainder
from guardgen.plan.terms import Term
from guardgen.plan.translate import Translator
from guardgen.scoped_dict import ScopedDict
from guardgen.spec.checks import Check
from guardgen.spec.expression import VALUE, Expression


class Path:
    def __init__(
        self,
        outside: Callable[[str], Term | None],
        probed: frozenset[str],
        modules: Mapping[str, str] = {},
    ) -> None:
        """`outside` resolves the names that this path does not bind, builtins aside."""
        self.facts = Facts()
        self._metadata = Metadata(self.facts, modules)
        self.translator = Translator(self._resolve, probed, self._refined)
        self.source = ""  # the spec's text for the steps being written
        self.claim: Check | None = None  # the field of an array check that they serve
        self.may_move = False  # whether these steps compete with other entries' steps
        self._outside = outside
        self._bound: ScopedDict[str, Term] = ScopedDict()
        self._symbols: dict[Term, str] = {}
        self._settled: list[tuple[list[Step], dict[str, Term]]] = []
        self._steps: list[Step] = []
        self._groundwork: ScopedDict[Term, tuple[Term, ...]] = ScopedDict()

    @contextmanager
    def branch(self) -> Iterator[list[Step]]:
        """Collect steps in a list of their own, and forget them afterwards."""
        outer, self._steps = self._steps, []
        with self.facts.scope(), self._bound.scope(), self._groundwork.scope():
            yield self._steps
        self._steps = outer

    def lookup(self, name: str) -> Term | None:
        return self._bound.get(name) or self._outside(name)

    def _resolve(self, name: str) -> Term:
        return self.lookup(name) or ops.BUILTIN(data=name)

    def _refined(self, term: Term) -> Term:
        return native_remainder(self._metadata(term), self.facts)

    def follow(self, value: Term, path: Expression) -> Term:
        self._bound.put(VALUE, value)
        return self.translator.value(path.tree)

    def read(self, value: Term) -> Term:
        if not self.facts.has_read(value):
            self.require(ops.READ(value), grounds=value)
        return value

    def require(
        self, test: Term, *, grounds: Term | None = None, bodies: tuple[tuple[Step, ...], ...] = ()
    ) -> None:
        """Add a step. `grounds` is a term that is only safe to use once the step has held."""
        if test.op is ops.ALL:
            for part in test.args:
                self.require(part)
            return
        test = self._as_key(test)
        verdict = self.facts.verdict(test)
        if verdict is True:
            return
        if verdict is False:
            test = ops.NEVER
        pure = self.may_move and self.facts.is_pure(test)
        self.add(Step(test, self.source, pure, self._needs(test) if pure else (), bodies))
        self.facts.learn(test)
        if test.op is ops.AMONG and test.args[0].op is ops.TYPE_OF:
            grounds = test.args[0].args[0]
        if grounds and self.may_move:
            self._groundwork.put(grounds, (*self._groundwork.get(grounds, ()), test))

    def add(self, step: Step) -> None:
        self._steps.append(step)

    def bind(self, name: str, size: Term) -> None:
        self._bound.put(name, size)
        self._symbols.setdefault(size, name)

    def settle(self, steps: list[Step]) -> None:
        """Note a node's own steps, with the symbols that it knows."""
        if self.may_move:
            self._settled.append((steps, dict(self._bound)))

    def symbols(self) -> dict[Term, str]:
        """The name of each size, unless an entry that uses the size does not call it that."""
        symbols = dict(self._symbols)
        for steps, bound in self._settled if symbols else ():
            for term in (term for step in steps for term in _terms(step)):
                if term in symbols and bound.get(symbols[term]) is not term:
                    del symbols[term]
        return symbols

    def _needs(self, term: Term) -> tuple[Term, ...]:
        needs = self._groundwork.get(term, ())
        if term.op in (ops.SIZE, ops.STRIDE):
            needs += self._groundwork.get(ops.RANK(*term.args, data=term.data.library), ())
        if not self.facts.has_read(term):
            for arg in term.args:
                needs += self._needs(arg)
        return needs

    def require_size(self, actual: Term, size: Expression) -> None:
        """Compare a length, a dimension or a stride with a size, or bind the size's symbol."""
        if size.text == "_":
            return
        if size.text.isidentifier() and not self.lookup(size.text):
            return self.bind(size.text, actual)
        self.require(ops.equates(actual, self.translator.value(size.tree)))

    def _as_key(self, test: Term) -> Term:
        """`n == 3` in a form to switch on, if n is known to be an int."""
        if test.op is ops.TRUTH and test.args[0].op is ops.COMPARE and test.args[0].data == ("==",):
            left, right = test.args[0].args
            if right.op is ops.INTEGER and self.facts.type_of(left) == "int":
                return ops.among(ops.exact(left, "int"), [right.data])
        return test


def _terms(step: Step) -> Iterator[Term]:
    yield from step.test.walk()
    for option in step.bodies if step.test.op is ops.OPTIONS else ():
        for inner in option:
            yield from _terms(inner)
