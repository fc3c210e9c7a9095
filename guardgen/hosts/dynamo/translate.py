"""From a recorded guard tree to a spec, whose frames take the locals."""

import types
from collections.abc import Container
from typing import Any, NamedTuple

from guardgen.hosts.dynamo import releases
from guardgen.hosts.dynamo.accessors import Accessors
from guardgen.hosts.dynamo.arrange import Demands, necessary, sufficient
from guardgen.hosts.dynamo.conditions import Condition, Conditions, call_of
from guardgen.hosts.dynamo.delegation import Delegation
from guardgen.hosts.dynamo.distributed import Meshes
from guardgen.hosts.dynamo.externs import LOCALS, Externs
from guardgen.hosts.dynamo.gradients import Gradients
from guardgen.hosts.dynamo.leaves import Leaves
from guardgen.hosts.dynamo.lookups import look_up
from guardgen.hosts.dynamo.places import Place
from guardgen.hosts.dynamo.recording import Call, Manager, Recording
from guardgen.hosts.dynamo.state import ThreadState
from guardgen.hosts.dynamo.tensors import TensorMatch
from guardgen.hosts.report import Untranslatable
from guardgen.spec import checks
from guardgen.spec.model import Frame, Parameter, Spec


class Translated(NamedTuple):
    """Dynamo accepts a call if the spec's first frame holds, and rejects it if the second fails."""

    spec: Spec
    externs: dict[str, Any]
    state: ThreadState


def translate(recording: Recording, function: str, distrusted: Container[str] = ()) -> Translated:
    """`distrusted` names the leaves and accessors that this torch gives another meaning."""
    recording.verify()
    externs = Externs()
    names = externs.fresh(function), externs.fresh(f"{function} is possible")
    translation = _Translation(recording, externs, distrusted)
    roots = sufficient(translation.demands), necessary(translation.demands)
    frames = (Frame(n, (Parameter(LOCALS),), root) for n, root in zip(names, roots, strict=True))
    spec = Spec(tuple(frames), externs=tuple(externs.values))
    return Translated(spec, externs.values, translation.state)


class _Translation:
    def __init__(self, recording: Recording, externs: Externs, distrusted: Container[str]) -> None:
        self._externs, self._distrusted = externs, distrusted
        self._managers = recording.managers
        self._accessors, self._leaves = Accessors(externs), Leaves(externs)
        self._delegation, self._meshes = Delegation(externs), Meshes(externs)
        self._gradients = Gradients(externs)
        frame_locals = Place(LOCALS, recording.frame_locals, is_typed=True, is_argument=True)
        self._roots = {LOCALS: frame_locals}
        self._places: dict[Manager, Place] = {}
        self._tensors: dict[Place, TensorMatch] = {}
        self._conditions: list[Condition] = []
        self._distinct: list[Place] = []

        for manager in recording.root.children:
            self._visit(manager, self._outermost(manager))
        self._relate(recording)
        self.state = ThreadState(
            {m.keys.raw_repr(): m.keys for m in self._tensors.values()}.values()
        )
        for leaf in recording.root.leaves:
            self.state.translate(leaf, self._root, externs)
        self.demands = Demands([*self._roots.values()], self._distinct, self._conditions)

    def _root(self, value: Any, hint: str = "") -> Place:
        name = self._externs.name(value, hint)
        return self._roots.setdefault(name, Place(name, value, is_typed=True))

    def _outermost(self, manager: Manager) -> Place:
        """A local, the globals, or a module that Dynamo imports."""
        accessor = self._known(manager.accessor)
        if accessor.name == "globals_dict_manager":
            return self._root(accessor.kwargs["f_globals"], "G")
        if accessor.name == "lambda_manager" and type(manager.example) is types.ModuleType:
            return self._root(manager.example)
        return self._accessors.follow(self._roots[LOCALS], accessor)

    def _known(self, accessor: Call) -> Call:
        is_known = not accessor.args and releases.ACCESSOR_PARAMETERS.issuperset(accessor.kwargs)
        if not is_known or accessor.name in self._distrusted:
            raise Untranslatable(f"guardgen does not know this torch's {accessor.name}")
        return accessor

    def _visit(self, manager: Manager, place: Place) -> None:
        self._places[manager] = place
        if manager.is_by_position:
            self._accessors.fix_positions(place, manager)
        for leaf in manager.leaves:
            self._translate(manager, leaf)
        self._gradients.gather(manager, place)
        for child in manager.children:
            self._known(child.accessor)
            if child not in self._gradients.covered and not self._accessors.fix_key(place, child):
                # No root leads to a new Place, so the checks below it are not written.
                parent = Place(place.source, place.example) if _is_fixed(place, child) else place
                self._visit(child, self._follow(parent, child))

    def _translate(self, manager: Manager, leaf: Call) -> None:
        place = self._places[manager]
        if leaf.name not in self._distrusted:
            if match := TensorMatch.of(leaf):
                self._tensors[place] = match
                return match.require_type(place, self._externs)
            if self._leaves.translate(place, leaf) or self._meshes.covers(place, leaf):
                return None
        if manager.accessor.name == "type_dict_manager":
            raise Untranslatable(f"it has a {leaf.name.removeprefix('add_')} on a class's dict")
        return self._delegation.add_leaf(place, leaf)

    def _follow(self, parent: Place, manager: Manager) -> Place:
        if manager.accessor.name == "getattr_manager":
            stored = look_up(parent, manager.accessor.kwargs["attr"], self._externs)
            if isinstance(stored, Place) and stored.example is manager.example:
                return stored
        return self._accessors.follow(parent, manager.accessor)

    def _relate(self, recording: Recording) -> None:
        managers = ((name, self._managers.get(id(m))) for name, m in recording.sources.items())
        by_source = {name: self._places[m] for name, m in managers if m in self._places}
        by_source |= self._roots
        conditions = Conditions(self._externs, by_source, self._tensors)
        for relation in recording.relations:
            match None if relation.name in self._distrusted else relation:
                case "install_object_aliasing_guard", [one, other, _, _], _:
                    test = conditions.identical(self._place(one), self._place(other))
                    self._conditions += [test] if test else []
                case "install_no_tensor_aliasing_guard", [tensors, _, _, _], _ if (
                    not self._distinct
                ):
                    self._distinct = list(map(self._place, tensors))
                case _:
                    self._delegation.add_relation(relation, self._managers, self._place)
        self._conditions += [*self._gradients.conditions(), *self._delegation.conditions()]
        for epilogue in recording.epilogues:
            tests = conditions.translate(epilogue)
            if tests is None:
                name = self._externs.name(epilogue.function, "epilogue")
                tests = [call_of(name, LOCALS)]
            self._conditions += tests
        for place, match in self._tensors.items():
            match.require_fields(place, conditions.symbols[place], self._externs)

    def _place(self, native: Any) -> Place:
        return self._places[self._managers[id(native)]]


def _is_fixed(parent: Place, child: Manager) -> bool:
    """Whether it is a field of a code object that is guarded by identity, and so cannot change."""
    name = child.accessor.kwargs.get("attr", "")
    is_field = type(parent.example) is types.CodeType and name.startswith("co_")
    return is_field and name != "co_consts" and checks.Is in map(type, parent.checks)
