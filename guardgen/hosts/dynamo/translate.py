"""From a recorded guard tree to a spec with one frame, which takes the locals."""

import types
from collections.abc import Container
from typing import Any

from torch._C._dynamo import guards as native_guards
from torch._C._dynamo.guards import RootGuardManager
from torch._dynamo.guards import GuardManagerType

from guardgen.hosts.dynamo.accessors import Accessors
from guardgen.hosts.dynamo.arrange import Demands, arrange
from guardgen.hosts.dynamo.conditions import Condition, Conditions, call_of
from guardgen.hosts.dynamo.externs import LOCALS, Externs
from guardgen.hosts.dynamo.leaves import Leaves
from guardgen.hosts.dynamo.lookups import look_up
from guardgen.hosts.dynamo.places import Place
from guardgen.hosts.dynamo.recording import Call, Manager, Recording
from guardgen.hosts.dynamo.tensors import TensorMatch
from guardgen.hosts.report import Untranslatable
from guardgen.spec.model import Frame, Parameter, Spec


def translate(
    recording: Recording, function: str, suspects: Container[str]
) -> tuple[Spec, dict[str, Any]]:
    """The spec and its externs. `suspects` are the sources on which other entries have failed."""
    recording.verify()
    translation = _Translation(recording, function)
    suspected = {p for m, p in translation.places.items() if m.native.get_source() in suspects}
    frame = Frame(translation.name, (Parameter(LOCALS),), arrange(translation.demands, suspected))
    return Spec((frame,), externs=tuple(translation.externs.values)), translation.externs.values


class _Translation:
    def __init__(self, recording: Recording, function: str) -> None:
        self.externs = Externs()
        self.places: dict[Manager, Place] = {}
        self.name = self.externs.fresh(function)
        self._managers = recording.managers
        self._accessors, self._leaves = Accessors(self.externs), Leaves(self.externs)
        frame_locals = Place(LOCALS, recording.frame_locals, is_typed=True, is_argument=True)
        self._roots = {LOCALS: frame_locals}
        self._tensors: dict[Place, TensorMatch] = {}
        self._conditions: list[Condition] = []
        self._distinct: list[Place] = []

        for manager in recording.root.children:
            self._visit(manager, self._outermost(manager))
        self._relate(recording)
        self.demands = Demands([*self._roots.values()], self._distinct, self._conditions)

    def _outermost(self, manager: Manager) -> Place:
        """A local, the globals, or a module that Dynamo imports."""
        value = manager.accessor.kwargs.get("f_globals", manager.example)
        is_import = manager.accessor.name == "lambda_manager" and type(value) is types.ModuleType
        if manager.accessor.name != "globals_dict_manager" and not is_import:
            return self._accessors.follow(self._roots[LOCALS], manager.accessor)
        name = self.externs.name(value, "" if is_import else "G")
        return self._roots.setdefault(name, Place(name, value, is_typed=True))

    def _visit(self, manager: Manager, place: Place) -> None:
        self.places[manager] = place
        if manager.is_by_position:
            self._accessors.fix_positions(place)
            if not dict.__len__(place.example):
                return  # Dynamo looks no further
        for leaf in manager.leaves:
            if match := TensorMatch.of(leaf):
                self._tensors[place] = match
                match.require_type(place, self.externs)
            elif not self._leaves.translate(place, leaf):
                self._delegate(manager, leaf)
        for child in manager.children:
            if not self._accessors.fix_key(place, child):
                self._visit(child, self._follow(place, child))

    def _follow(self, parent: Place, manager: Manager) -> Place:
        if manager.accessor.name == "getattr_manager":
            stored = look_up(parent, manager.accessor.kwargs["attr"], self.externs)
            if isinstance(stored, Place) and stored.example is manager.example:
                return stored
        return self._accessors.follow(parent, manager.accessor)

    def _delegate(self, manager: Manager, leaf: Call) -> None:
        """Have torch judge the value, with the leaf alone in a tree of its own."""
        hint = leaf.name.removeprefix("add_")
        if manager.accessor.name == "type_dict_manager":
            raise Untranslatable(f"it has a {hint} on the dict of a class")
        if leaf.name == "add_lambda_guard":
            judge = leaf.args[0]
        else:
            leaf.repeat_on(root := RootGuardManager())
            judge = root.check
        source = self.places[manager].source
        self._conditions.append(call_of(self.externs.name(judge, hint), source))

    def _relate(self, recording: Recording) -> None:
        managers = ((name, self._managers.get(id(m))) for name, m in recording.sources.items())
        by_source = {name: self.places[m] for name, m in managers if m in self.places}
        by_source |= self._roots
        conditions = Conditions(self.externs, by_source, self._tensors)
        for relation in recording.relations:
            match relation.name, relation.args:
                case "install_object_aliasing_guard", [one, other, *_]:
                    test = conditions.identical(self._place(one), self._place(other))
                    self._conditions += [test] if test else []
                case "install_no_tensor_aliasing_guard", [tensors, *_] if not self._distinct:
                    self._distinct = list(map(self._place, tensors))
                case _:
                    self._delegate_relation(relation)
        for epilogue in recording.epilogues:
            tests = conditions.translate(epilogue)
            if tests is None:
                name = self.externs.name(epilogue.function, "epilogue")
                tests = [call_of(name, LOCALS)]
            self._conditions += tests
        for place, match in self._tensors.items():
            match.require_fields(place, conditions.symbols[place])

    def _place(self, native: Any) -> Place:
        return self.places[self._managers[id(native)]]

    def _delegate_relation(self, relation: Call) -> None:
        """Have torch judge the values, as the items of a tuple, in a tree of their own."""
        root, plain = RootGuardManager(), GuardManagerType.GUARD_MANAGER
        places: list[Place] = []

        def moved(argument: Any) -> Any:
            if not isinstance(argument, list) or not all(id(m) in self._managers for m in argument):
                return argument
            first = len(places)
            places.extend(map(self._place, argument))
            return [
                root.tuple_getitem_manager(i, "", None, plain) for i in range(first, len(places))
            ]

        getattr(native_guards, relation.name)(*map(moved, relation.args))
        judge = self.externs.name(root.check, relation.name.removeprefix("install_"))
        sources = "".join(f"{place.source}, " for place in places)
        self._conditions.append(call_of(judge, f"({sources})"))
