"""The compiler commands that turn C sources into an extension for this interpreter."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from guardgen.build.compiler import Compiler, words_of
from guardgen.build.digest import digest_of
from guardgen.build.headers import (
    Headers,
    numpy_headers,
    paddle_headers,
    python_headers,
    torch_headers,
    torch_release,
)
from guardgen.build.workshop import workshop
from guardgen.emit.sources import Sources

MARK = "Compiled by guardgen from sources "
"""In every extension, so that guardgen can tell its own from other people's."""

PINNED_READER = "guardgen_torch.cpp"
"""Without this among the sources, the build is portable across releases of torch."""

_OLDEST_PINNED = (2, 11)
_READERS = {PINNED_READER: torch_headers, "guardgen_paddle.cpp": paddle_headers}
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
        with workshop() as folder:
            for name, data in inputs.items():
                (folder / name).write_bytes(data)
            self.compiler.run([*self.arguments, "-o", "output"], folder, self.task)
            return (folder / "output").read_bytes()


@dataclass(frozen=True)
class Recipe:
    """The steps to one extension. The `shared` objects are alike for all specs, so are kept."""

    module: Step
    shared: Mapping[str, Step]
    link: Step
    run_path_flags: Sequence[str] = ()

    def run(self, shared_objects: Mapping[str, bytes]) -> bytes:
        objects = {"module.o": self.module.run(), **shared_objects}
        binary = self.link.run(objects)
        if _TORCH_LIBRARY not in binary:  # as is usual, so the extension names no folder
            return binary
        arguments = [*self.link.arguments, *self.run_path_flags]
        return replace(self.link, arguments=arguments).run(objects)


def as_portable(sources: Sources) -> Sources:
    """The same module, to read tensors through torch's stable C functions."""
    files = {name: text for name, text in sources.files.items() if name != PINNED_READER}
    return replace(sources, files=files)


def mark_of(sources: Sources) -> str:
    """The text in an extension that was compiled from these sources, by any toolchain."""
    return MARK + digest_of(sources.files)


def recipe_for(sources: Sources) -> Recipe:
    """Raises BuildError when a compiler or a library is missing."""
    python = python_headers()
    includes = {name: text for name, text in sources.files.items() if name.endswith(".h")}

    name = f"{sources.module}.c"
    mark = f'__attribute__((visibility("default"))) const char gg_mark[] = "{mark_of(sources)}";'
    if PINNED_READER in sources.files and torch_release() < _OLDEST_PINNED:
        sources = as_portable(sources)
    is_pinned = PINNED_READER in sources.files
    module = _compile(
        name,
        includes | {name: f"{sources.files[name]}\n{mark}\n"},
        Compiler.for_c(),
        [python, numpy_headers()] if "numpy" in sources.libraries else [python],
        [*_C, *["-DGG_TORCH_PINNED"] * is_pinned, *words_of("CFLAGS")],
    )
    task = f"link {sources.module}"
    link = [*_LINK, *words_of("CFLAGS"), "module.o", *words_of("LDFLAGS")]
    readers = {name: find() for name, find in _READERS.items() if name in sources.files}
    cpp_flags = words_of("CXXFLAGS") if readers else []
    shared = {
        name.replace(".cpp", ".o"): _compile(
            name,
            _reader_files(name, sources),
            Compiler.for_cpp(),
            [python, library],
            [*_CPP, *cpp_flags],
        )
        for name, library in readers.items()
    }
    link += [*cpp_flags, *shared, *(flag for lib in readers.values() for flag in lib.link_flags)]
    linker = Compiler.for_cpp() if readers else module.compiler
    run_path_flags = [flag for lib in readers.values() for flag in lib.run_path_flags]
    return Recipe(module, shared, Step(task, linker, link), run_path_flags)


def torch_recipe(name: str, source: str) -> Recipe:
    """For an extension of one C++ file that calls into torch's libraries."""
    torch, flags = torch_headers(), words_of("CXXFLAGS")
    headers = [python_headers(), torch]
    module = _compile(name, {name: source}, Compiler.for_cpp(), headers, [*_CPP, *flags])
    link = [*_LINK, *flags, "module.o", *words_of("LDFLAGS"), *torch.link_flags, "-ltorch_cpu"]
    return Recipe(module, {}, Step(f"link {name}", module.compiler, link), torch.run_path_flags)


def _reader_files(name: str, sources: Sources) -> dict[str, str]:
    """Without other libraries' headers, so that specs share a reader whatever else they check."""
    own = (name, name.replace(".cpp", ".h"), "guardgen.h")
    return {file: text for file, text in sources.files.items() if file in own}


def _compile(
    name: str, files: dict[str, str], compiler: Compiler, headers: list[Headers], flags: list[str]
) -> Step:
    paths = [flag for library in headers for flag in library.compile_flags]
    arguments = [*_COMPILE, *_PLATFORM_COMPILE, *paths, *flags, "-c", name]
    return Step(f"compile {name}", compiler, arguments, headers, files)
