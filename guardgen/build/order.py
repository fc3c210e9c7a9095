"""An extension that is wanted, named without generating it and without a compiler."""

import os
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import guardgen
from guardgen.build.compiler import Compiler, words_of
from guardgen.build.digest import LENGTH, digest, digest_of
from guardgen.build.headers import LIBRARY_HEADERS
from guardgen.build.toolchain import Recipe, recipe_for, torch_recipe
from guardgen.emit.folders import TEMPLATES
from guardgen.emit.sources import Sources
from guardgen.errors import BuildError
from guardgen.pattern import Pattern

_PACKAGE = Path(__file__).parent.parent
_GENERATOR = ("build", "emit", "libraries", "lower", "pattern", "plan", "runtime", "spec")
_HALF = LENGTH // 2


@dataclass(frozen=True, eq=False)
class Order:
    """It can be sent to another process. `contents` is a digest of `subject`."""

    module: str
    libraries: frozenset[str]
    contents: str
    plan: Callable[..., Recipe]
    subject: tuple[Any, ...]

    @classmethod
    def of_sources(cls, sources: Sources) -> "Order":
        contents = digest_of(sources.files)
        return cls(sources.module, sources.libraries, contents, recipe_for, (sources,))

    @classmethod
    def of_pattern(cls, pattern: Pattern) -> "Order":
        contents = digest(repr((pattern.parts, pattern.has_rows)).encode())
        return cls("guards", pattern.libraries, contents, _pattern_recipe, (pattern,))

    @classmethod
    def of_torch_cpp(cls, module: str, file: str, text: str) -> "Order":
        """For one C++ file that calls into torch's libraries."""
        return cls(module, frozenset({"torch"}), digest_of(file, text), torch_recipe, (file, text))

    def recipe(self) -> Recipe:
        return self.plan(*self.subject)

    def key(self) -> str:
        """Its second half is for the compilers. Without a C compiler there is only the first."""
        builds = [LIBRARY_HEADERS[library]().build for library in sorted(self.libraries)]
        flags = [words_of(name) for name in ("CFLAGS", "CXXFLAGS", "LDFLAGS")]
        python = [sys.version, sysconfig.get_config_var("SOABI")]
        key = digest_of(self.module, self.contents, _generator(), python, builds, flags)[:_HALF]
        try:
            compilers = [Compiler.for_c()]
            compilers += [Compiler.for_cpp()] if self.libraries - {"numpy"} else []
        except BuildError:
            return key
        return key + digest_of([compiler.identity() for compiler in compilers])[:_HALF]


def _pattern_recipe(pattern: Pattern) -> Recipe:
    from guardgen.emit import generate_pattern  # slow to import

    return recipe_for(generate_pattern(pattern))


@cache
def _generator() -> str:
    """A digest of the parts of guardgen that decide what an order becomes."""
    folders = [*(_PACKAGE / name for name in _GENERATOR), TEMPLATES]
    paths = [Path(at, name) for top in folders for at, _, names in os.walk(top) for name in names]
    paths += _PACKAGE.glob("*.py")
    paths = [path for path in paths if ".pyc" not in path.suffixes]
    digests = sorted(digest(path.read_bytes()) for path in paths)
    # After an upgrade under a running process, its code is not what the files have.
    is_mixed = any(guardgen._IMPORTED < path.stat().st_mtime <= time.time() for path in paths)
    return digest_of(digests, is_mixed and guardgen._IMPORTED)
