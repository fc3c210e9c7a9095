"""Watch Dynamo build a guard tree. The finished tree does not give its expected values back."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch._C._dynamo.guards import DictGuardManager, GuardManager, RootGuardManager
from torch._dynamo import guards

from guardgen.hosts.dynamo import releases
from guardgen.hosts.patching import wrapped
from guardgen.hosts.report import Untranslatable

_NOT_ACCESSORS = ("clone_manager",)


class Call(NamedTuple):
    """A call that added something to the tree."""

    name: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}  # noqa: RUF012

    @property
    def arguments(self) -> dict[str, Any] | None:
        """A leaf's, by name. None if its signature is not known."""
        return releases.arguments(*self)

    @property
    def function(self) -> Callable[[Any], Any] | None:
        """That of a leaf which only calls one."""
        return (self.arguments or {}).get("function")

    def says(self, words: str) -> bool:
        """Whether Dynamo's description of the leaf starts so."""
        parts = (self.arguments or {}).get("verbose_code_parts")
        return bool(parts and parts[0].startswith(words))

    def repeat_on(self, manager: Any) -> None:
        getattr(manager, self.name)(*self.args, **self.kwargs)


@dataclass(eq=False)
class Manager:
    """A node of the tree: one value, how it is reached, its leaves and the values below it."""

    native: Any
    accessor: Call
    leaves: list[Call] = field(default_factory=list)
    children: list[Manager] = field(default_factory=list)
    relations: int = 0

    @property
    def example(self) -> Any:
        """The value in the call that was compiled."""
        return self.accessor.kwargs.get("example_value")

    @property
    def is_by_position(self) -> bool:
        """Whether this is a dict whose type and length are fixed, and whose items go by index."""
        return isinstance(self.native, DictGuardManager)


class Epilogue(NamedTuple):
    """A Python function of the locals that Dynamo runs last, and what it was made from."""

    function: Callable[[Any], bool]
    conditions: list[str]
    names: dict[str, Any]


class Recording:
    """One tree. It holds the values of the compiled call, so it must not outlive the compile."""

    def __init__(self, root: Any, frame_locals: dict[str, Any], sources: dict[str, Any]) -> None:
        """`sources` has the nodes by the names that Dynamo's conditions use for their values."""
        self.root = Manager(root, Call("root"))
        self.frame_locals, self.sources = frame_locals, sources
        self.relations: list[Call] = []
        self.epilogues: list[Epilogue] = []
        self.managers = {id(self.root.native): self.root}

    def verify(self) -> None:
        """Refuse a tree that has anything in it that was not seen being added."""
        seen = len(self.epilogues)
        found = len(self.root.native.get_epilogue_lambda_guards())
        for manager in self.managers.values():
            native = manager.native
            seen += len(manager.leaves) + manager.relations + len(manager.children)
            found += len(native.get_leaf_guards()) + len(_children_of(native))
        if seen != found:
            raise Untranslatable(f"its tree has {found} parts, but {seen} were seen being added")


def _children_of(native: Any) -> list[Any]:
    pairs = native.get_key_value_managers() if isinstance(native, DictGuardManager) else {}
    return [*native.get_child_managers(), *(m for pair in pairs.values() for m in pair if m)]


class _Thread(threading.local):
    recordings: list[Recording] | None = None


_thread = _Thread()


@contextmanager
def recordings() -> Iterator[list[Recording]]:
    """A recording for each tree that this thread builds meanwhile, if the hooks are in place."""
    outer, _thread.recordings = _thread.recordings, []
    try:
        yield _thread.recordings
    finally:
        _thread.recordings = outer


def hook_tree_building(hooks: ExitStack) -> None:
    def hook(owner: Any, name: str, watch: Callable[..., Any]) -> None:
        hooks.enter_context(wrapped(owner, name, functools.partial(_if_recording, watch, name)))

    hooks.enter_context(wrapped(guards.GuardBuilder, "__init__", _watch_builder))
    hook(guards.GuardBuilder, "add_python_lambda_leaf_guard_to_root", _watch_conditions)
    hook(RootGuardManager, "add_epilogue_lambda_guard", _watch_epilogue)
    for kind in (GuardManager, DictGuardManager):
        for name in list(vars(kind)):
            if name.startswith("add_"):
                hook(kind, name, _watch_leaf)
            elif name.endswith("_manager") and name not in _NOT_ACCESSORS:
                hook(kind, name, _watch_accessor)
    for name in list(vars(guards)):
        if name.startswith("install_") and name.endswith("_guard") and name != "install_guard":
            hook(guards, name, _watch_relation)


def _watch_builder(original: Callable[..., None], builder: Any, *args: Any, **kwargs: Any) -> None:
    original(builder, *args, **kwargs)
    if _thread.recordings is not None:
        with suppress(AttributeError, KeyError):  # on a later release, the entry is then kept
            root, sources = builder.guard_manager.root, builder._cached_guard_managers
            _thread.recordings.append(Recording(root, builder.scope["L"], sources))


def _if_recording(
    watch: Callable[..., Any], name: str, original: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    run = functools.partial(original, *args, **kwargs)
    if not _thread.recordings:
        return run()
    return watch(_thread.recordings[-1], Call(name, args, kwargs), run)


def _watch_leaf(recording: Recording, call: Call, run: Callable[[], None]) -> None:
    native, *args = call.args
    before = len(native.get_leaf_guards())
    run()
    manager = recording.managers.get(id(native))
    if manager and len(native.get_leaf_guards()) > before:  # Dynamo drops repeats silently
        manager.leaves.append(call._replace(args=tuple(args)))


def _watch_accessor(recording: Recording, call: Call, run: Callable[[], Any]) -> Any:
    native = run()
    parent = recording.managers.get(id(call.args[0]))
    if parent and id(native) not in recording.managers:
        child = recording.managers[id(native)] = Manager(native, call._replace(args=call.args[1:]))
        parent.children.append(child)
    return native


def _watch_relation(recording: Recording, call: Call, run: Callable[[], None]) -> None:
    run()
    recording.relations.append(call)
    for argument in call.args:
        for native in argument if isinstance(argument, list) else [argument]:
            if manager := recording.managers.get(id(native)):
                manager.relations += 1


def _watch_epilogue(recording: Recording, call: Call, run: Callable[[], None]) -> None:
    run()
    recording.epilogues.append(Epilogue(call.args[1], [], {}))


def _watch_conditions(recording: Recording, call: Call, run: Callable[[], None]) -> None:
    before = len(recording.epilogues)
    run()
    with suppress(AttributeError, KeyError, ValueError):  # the function itself is then called
        builder, conditions = call.args[:2]
        given = call.args[3] if len(call.args) > 3 else call.kwargs.get("closure_vars")
        names = given or guards._get_closure_vars()
        names = names | {"G": getattr(builder, "runtime_global_scope", None) or builder.scope["G"]}
        for epilogue in recording.epilogues[before:]:
            epilogue.conditions.extend(conditions)
            epilogue.names.update(names)
