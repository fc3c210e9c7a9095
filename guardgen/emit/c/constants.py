"""The objects that C code uses. The extension's Python part makes them, in this order."""

from typing import Any

from guardgen.emit.c.patterns import Key, PatternNamespace
from guardgen.emit.namespace import Namespace
from guardgen.names import Names
from guardgen.plan.graph import Member
from guardgen.spec.checks import Operand
from guardgen.spec.expression import Expression
from guardgen.spec.holes import Hole

_FIXED_NAMES = ("words", "suspicions")  # which the headers' macros use


class Constants:
    libraries = Namespace.libraries

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._names, self._site_names = Names(_FIXED_NAMES.__contains__), Names(lambda name: False)
        self.sites: list[str] = []
        self.entries: dict[tuple[str, str], str] = {}  # kind and Python text, to name in C

    def add(self, kind: str, text: str, hint: str) -> str:
        if (kind, text) not in self.entries:
            self.entries[kind, text] = self._names.fresh(hint)
        return self.entries[kind, text]

    def literal(self, value: Any) -> str:
        text = self._namespace.literal(value)
        hint = value if isinstance(value, str) else f"{type(value).__name__} {text}"
        return self.add("set" if isinstance(value, frozenset) else "value", text, hint)

    def parameter_name(self, name: str) -> str:
        return self.add("value", self._namespace.parameter_name(name), name)

    def words(self) -> str:
        return self.entries.setdefault(("value", "words"), "words")

    def word(self, number: int | Hole) -> str:
        """C for an int, or for the word that fills a hole."""
        if not isinstance(number, Hole):
            return str(number)
        self.words()
        return f"W({self._pattern.use(number)})"

    def key(self, key: Key) -> str:
        """C for what a key is compared with."""
        text = self._pattern.given(key.constant)
        if key.how == "word":
            self.words()
            return f"W({self._pattern.number(key.constant)})"
        return f"K({self.add('value' if key.how == 'text' else 'held', text, text)})"

    @property
    def _pattern(self) -> PatternNamespace:
        assert isinstance(self._namespace, PatternNamespace)
        return self._namespace

    def site(self, hint: str) -> str:
        """The name of a new suspicion."""
        self.entries["suspicions", ""] = "suspicions"
        self.sites.append(self._site_names.fresh(hint))
        return self.sites[-1]

    def operand(self, operand: Operand) -> str:
        name = self._namespace.operand(operand)
        return self.add(operand.use.name.lower(), name, name)

    def frozen(self, items: tuple[Any, ...]) -> str:
        return self.add("value", self._namespace.frozen_list(items), f"frozen {items}")

    def default(self, expression: Expression) -> str:
        return self.add("value", self._namespace.default(expression), f"default {expression}")

    def global_name(self, name: str) -> str:
        return self.add("value", self._namespace.global_name(name), name)

    def member(self, member: Member) -> str:
        return self.add("value", self._namespace.member(*member[:2]), f"{member.library} {member}")

    def array_types(self, library: str) -> list[str]:
        types = self._namespace.array_types(library)
        return [self.add("value", text, f"{library} {name}") for name, text in types]

    def helper(self, name: str) -> str:
        return self.add("value", self._namespace.helper(name), f"py {name}")
