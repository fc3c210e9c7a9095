"""Have torch judge the leaves that the language has no sure way to say."""

from collections.abc import Callable, Container
from typing import Any

from torch._C._dynamo import guards as native_guards
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.guards import GuardManagerType

from guardgen.hosts.dynamo.conditions import Condition, call_of
from guardgen.hosts.dynamo.externs import Externs
from guardgen.hosts.dynamo.places import Place
from guardgen.hosts.dynamo.recording import Call


class Delegation:
    """torch's own leaves share one small tree, which takes their values as a tuple."""

    def __init__(self, externs: Externs) -> None:
        self._externs = externs
        self._root = RootGuardManager()
        self._items: dict[Place, Any] = {}
        self._lambdas: list[Condition] = []

    def add_leaf(self, place: Place, leaf: Call) -> None:
        if function := leaf.function:
            self._lambdas.append(
                call_of(self._externs.name(function, "lambda_guard"), place.source)
            )
        else:
            leaf.repeat_on(self._item(place))

    def add_relation(
        self, relation: Call, managers: Container[int], place_of: Callable[[Any], Place]
    ) -> None:
        """`managers` has the id of each node of Dynamo's tree."""

        def moved(argument: Any) -> Any:
            if type(argument) is list:
                return [*map(moved, argument)]
            return self._item(place_of(argument)) if id(argument) in managers else argument

        keywords = {name: moved(argument) for name, argument in relation.kwargs.items()}
        getattr(native_guards, relation.name)(*map(moved, relation.args), **keywords)

    def conditions(self) -> list[Condition]:
        if not self._items:
            return self._lambdas
        values = "".join(f"{place.source}, " for place in self._items)
        judge = self._externs.name(self._root.check, "torch_accepts")
        return [call_of(judge, f"({values})"), *self._lambdas]

    def _item(self, place: Place) -> Any:
        if place not in self._items:
            kind = GuardManagerType.GUARD_MANAGER
            self._items[place] = self._root.tuple_getitem_manager(len(self._items), "", None, kind)
        return self._items[place]
