"""Extensions, compiled once per user."""

import importlib.util
from collections.abc import Callable
from functools import partial
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from guardgen.build import store
from guardgen.build.digest import LENGTH
from guardgen.build.order import Order
from guardgen.emit.sources import Sources
from guardgen.errors import BuildError

T = TypeVar("T")


def load_extension(sources: Sources) -> ModuleType:
    return load(Order.of_sources(sources))


def compile_extension(sources: Sources) -> bytes:
    """The contents of the extension's file. Nothing in it is run."""
    return fetch(Order.of_sources(sources), Path.read_bytes)


def load(order: Order) -> ModuleType:
    """A new instance of the module, which is not put in `sys.modules`.

    What the module raises as it starts, from an import or an operand, comes through unchanged.
    """

    def create(path: Path) -> tuple[ExtensionFileLoader, ModuleType]:
        loader = ExtensionFileLoader(order.module, str(path))
        spec = ModuleSpec(order.module, loader, origin=str(path))
        spec.has_location = True
        return loader, importlib.util.module_from_spec(spec)

    try:
        loader, module = fetch(order, create)
    except ImportError as error:
        raise BuildError(f"could not load the compiled extension: {error}") from error
    loader.exec_module(module)  # outside the cache's lock, since it runs the spec's imports
    return module


def is_cached(order: Order) -> bool:
    return store.has(order.key(), ".so")


def fetch(order: Order, use: Callable[[Path], T]) -> T:
    """Call `use` on the extension's file. Without a compiler, any compiler's build will do."""
    key = order.key()
    if len(key) < LENGTH and not store.has(key, ".so"):
        order.recipe()  # which says what is missing, unless this order can do without it
        key = key.ljust(LENGTH, "0")
    return store.fetch(key, ".so", partial(_make, order), use)


def _make(order: Order) -> bytes:
    recipe = order.recipe()
    shared = {
        name: store.fetch(step.key(), ".o", step.run, Path.read_bytes)
        for name, step in recipe.shared.items()
    }
    return recipe.run(shared)
