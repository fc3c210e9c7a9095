"""The compiler commands that turn C sources into an extension for this interpreter."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from guardgen.build.compiler import Compiler, words_of
from guardgen.build.digest import digest_of
from guardgen.build.headers import Headers, numpy_headers, python_headers, torch_headers
from guardgen.emit.sources import Sources

MARK = "Compiled by guardgen from sources "
"""In every extension, so that guardgen can tell its own from other people's."""

_TORCH_READER = "guardgen_torch.cpp"
_TORCH_LIBRARY = b"libc10."
_C = ("-std=gnu11",)
_CPP = ("-std=c++20", "-fno-access-control", "-fvisibility-inlines-hidden")
_COMPILE = ("-O2", "-DNDEBUG", "-fPIC", "-fvisibility=hidden")
if sys.platform == "darwin":
    _PLATFORM_COMPILE: tuple[str, ...] = ()
    _LINK: tuple[str, ...] = ("-bundle", "-undefined", "dynamic_lookup")
else:
    _PLATFORM_COMPILE = ("-fno-plt",)
    _LINK = ("-shared",)


@dataclass(frozen=True)
class Step:
    """One run of a compiler, with everything that decides what it produces."""

    task: str
    compiler: Compiler
    arguments: Sequence[str]
    headers: Sequence[Headers] = ()
    files: Mapping[str, str] = field(default_factory=dict)

    def key(self) -> str:
        builds = [library.build for library in self.headers]
        return digest_of(self.compiler.identity(), self.arguments, builds, self.files)

    def run(self, objects: Mapping[str, bytes] = {}) -> bytes:
        """Compile in a folder of its own, by relative names, so that no path is in the result."""
        inputs = {name: text.encode() for name, text in self.files.items()} | dict(objects)
        with tempfile.TemporaryDirectory(prefix="guardgen-") as scratch:
            folder = Path(scratch)
            for name, data in inputs.items():
                (folder / name).write_bytes(data)
            self.compiler.run([*self.arguments, "-o", "output"], folder, self.task)
            return (folder / "output").read_bytes()


@dataclass(frozen=True)
class Recipe:
    """The steps to one extension. `shared` is the same for every spec, and worth keeping."""

    module: Step
    shared: Step | None
    link: Step
    run_path_flags: Sequence[str] = ()

    def key(self) -> str:
        return digest_of(self.module.key(), self.shared and self.shared.key(), self.link.key())

    def run(self, shared_object: bytes | None) -> bytes:
        objects = {"module.o": self.module.run()}
        if shared_object:
            objects["shared.o"] = shared_object
        binary = self.link.run(objects)
        if _TORCH_LIBRARY not in binary:  # as is usual, so the extension names no folder
            return binary
        arguments = [*self.link.arguments, *self.run_path_flags]
        return replace(self.link, arguments=arguments).run(objects)


def mark_of(sources: Sources) -> str:
    """The text in an extension that was compiled from these sources, by any toolchain."""
    return MARK + digest_of(sources.files)


def recipe_for(sources: Sources) -> Recipe:
    """Raises BuildError when a compiler or a library is missing."""
    python = python_headers()
    includes = {name: text for name, text in sources.files.items() if name.endswith(".h")}

    name = f"{sources.module}.c"
    mark = f'__attribute__((visibility("default"))) const char gg_mark[] = "{mark_of(sources)}";'
    module = _compile(
        name,
        includes | {name: f"{sources.files[name]}\n{mark}\n"},
        Compiler.for_c(),
        [python, numpy_headers()] if "numpy" in sources.libraries else [python],
        [*_C, *words_of("CFLAGS")],
    )
    task = f"link {sources.module}"
    link = [*_LINK, *words_of("CFLAGS"), "module.o", *words_of("LDFLAGS")]
    if _TORCH_READER not in sources.files:
        return Recipe(module, None, Step(task, module.compiler, link))

    torch = torch_headers()
    shared = _compile(
        _TORCH_READER,
        includes | {_TORCH_READER: sources.files[_TORCH_READER]},
        Compiler.for_cpp(),
        [python, torch],
        [*_CPP, *words_of("CXXFLAGS")],
    )
    link += [*words_of("CXXFLAGS"), "shared.o", *torch.link_flags]
    return Recipe(module, shared, Step(task, shared.compiler, link), torch.run_path_flags)


def torch_recipe(name: str, source: str) -> Recipe:
    """For an extension of one C++ file that calls into torch's libraries."""
    torch, flags = torch_headers(), words_of("CXXFLAGS")
    headers = [python_headers(), torch]
    module = _compile(name, {name: source}, Compiler.for_cpp(), headers, [*_CPP, *flags])
    link = [*_LINK, *flags, "module.o", *words_of("LDFLAGS"), *torch.link_flags, "-ltorch_cpu"]
    return Recipe(module, None, Step(f"link {name}", module.compiler, link), torch.run_path_flags)


def _compile(
    name: str, files: dict[str, str], compiler: Compiler, headers: list[Headers], flags: list[str]
) -> Step:
    paths = [flag for library in headers for flag in library.compile_flags]
    arguments = [*_COMPILE, *_PLATFORM_COMPILE, *paths, *flags, "-c", name]
    return Step(f"compile {name}", compiler, arguments, headers, files)
