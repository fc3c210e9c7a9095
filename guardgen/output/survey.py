"""Compares an output folder with what it should hold. Writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from guardgen.build.toolchain import MARK, mark_of
from guardgen.emit.sources import Sources
from guardgen.output.formatting import formatted
from guardgen.output.stamp import State, stamped, state_of


@dataclass(frozen=True)
class Change:
    """A file that is not as it should be. Without a `source`, it should not be there."""

    path: Path
    state: State
    old: str | None = None
    source: str | None = None

    @cached_property
    def new(self) -> str | None:
        """The text to write."""
        if self.source is None:
            return None
        is_python = self.path.suffix in (".py", ".pyi")
        return stamped(self.source, formatted(self.source, self.path) if is_python else self.source)

    def __str__(self) -> str:
        is_left_over = self.state is State.STALE and self.source is None
        return f"{self.path}: {'left from an older build' if is_left_over else self.state.value}"


def survey(folder: Path, modules: Sequence[Sources]) -> list[Change]:
    """What must change before importing each module gets these sources and nothing older."""
    wanted = {folder / name: text for sources in modules for name, text in sources.files.items()}
    found = [_examine(path, text) for path, text in sorted(wanted.items())]
    for sources in modules:
        found += _rivals(folder, sources)
    found += _unused_shared_files(folder, modules)
    return [change for change in found if change.state is not State.FRESH]


def _examine(path: Path, source: str | None = None) -> Change:
    # Text mode reads the CRLF of a checkout as LF.
    old = path.read_text("utf-8", errors="replace") if path.exists() else None
    return Change(path, state_of(old, source), old, source)


def _rivals(folder: Path, sources: Sources) -> Iterator[Change]:
    """Other files that answer to the module's name."""
    for suffix in (".py", ".c", ".pyi"):
        path = folder / f"{sources.module}{suffix}"
        if path.name not in sources.files and path.exists():
            change = _examine(path)
            # Someone's own C file or stub does no harm. Their module would be hidden.
            if change.state is not State.FOREIGN or suffix == ".py":
                yield change

    for path in sorted(folder.glob(f"{sources.module}.*")):
        if path.suffix in (".so", ".pyd"):
            binary = path.read_bytes()
            if mark_of(sources).encode() not in binary:
                yield Change(path, State.STALE if MARK.encode() in binary else State.FOREIGN)

    package = folder / sources.module / "__init__.py"
    if package.exists():
        yield Change(package.parent, State.FOREIGN)


def _unused_shared_files(folder: Path, modules: Sequence[Sources]) -> list[Change]:
    """Those that these modules do not need, unless other modules remain that might."""
    own = {sources.module for sources in modules}
    needed = {name for sources in modules for name in sources.files}
    shared = []
    for suffix, patterns in {"c": ("*.h", "*.cpp"), "py": ("_runtime.py",)}.items():
        others = (path.stem for path in folder.glob(f"*.{suffix}") if path.stem not in own)
        if all(stem in ("guardgen_runtime", "__init__") for stem in others):
            shared += sorted(path for end in patterns for path in folder.glob(f"guardgen{end}"))
    unused = (_examine(path) for path in shared if path.name not in needed)
    return [change for change in unused if change.state is not State.FOREIGN]
