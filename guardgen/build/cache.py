"""Extensions from C sources, compiled once per user."""

import importlib.util
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from guardgen.build import store
from guardgen.build.toolchain import Recipe, recipe_for
from guardgen.emit.sources import Sources
from guardgen.errors import BuildError

T = TypeVar("T")


def load_extension(sources: Sources) -> ModuleType:
    """A new instance of the module, which is not put in `sys.modules`.

    What the module raises as it starts, from an import or an operand, comes through unchanged.
    """
    return load_built(sources.module, recipe_for(sources))


def load_built(name: str, recipe: Recipe) -> ModuleType:
    def create(path: Path) -> tuple[ExtensionFileLoader, ModuleType]:
        loader = ExtensionFileLoader(name, str(path))
        spec = ModuleSpec(name, loader, origin=str(path))
        spec.has_location = True
        return loader, importlib.util.module_from_spec(spec)

    try:
        loader, module = _fetch(recipe, create)
    except ImportError as error:
        raise BuildError(f"could not load the compiled extension: {error}") from error
    loader.exec_module(module)  # outside the cache's lock, since it runs the spec's imports
    return module


def compile_extension(sources: Sources) -> bytes:
    """The contents of the extension's file. Nothing in it is run."""
    return _fetch(recipe_for(sources), Path.read_bytes)


def _fetch(recipe: Recipe, use: Callable[[Path], T]) -> T:
    def make() -> bytes:
        shared = {
            name: store.fetch(step.key(), ".o", step.run, Path.read_bytes)
            for name, step in recipe.shared.items()
        }
        return recipe.run(shared)

    return store.fetch(recipe.key(), ".so", make, use)
