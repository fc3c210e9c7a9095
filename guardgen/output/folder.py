"""Brings an output folder up to date, or leaves it as it was."""

import importlib.util
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from os import cpu_count
from pathlib import Path

from guardgen.build import processes
from guardgen.build.atomic import write_atomically
from guardgen.build.cache import compile_extension
from guardgen.emit.sources import Sources
from guardgen.errors import BuildError
from guardgen.output.stamp import State
from guardgen.output.survey import Change, survey


@dataclass(frozen=True)
class Outcome:
    written: list[Path]
    removed: list[Path]


def update(folder: Path, modules: Sequence[Sources], *, force: bool = False) -> Outcome:
    """Write the modules and their extensions. `force` discards hand edits."""
    changes = survey(folder, modules)
    _refuse_losses(changes, force)
    contents = _new_contents(folder, modules, changes)
    removed = [change.path for change in changes if change.path not in contents]

    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(contents)
    for path in removed:
        path.unlink(missing_ok=True)
    for module in ("guardgen_runtime", *(sources.module for sources in modules)):
        _drop_bytecode(folder / f"{module}.py")
    return Outcome(list(contents), removed)


def _refuse_losses(changes: list[Change], force: bool) -> None:
    hints = {State.FOREIGN: "move it away, rename the spec, or choose another folder with -o"}
    if not force:
        hints[State.EDITED] = "`guardgen diff` shows the edits, and --force discards them"
    losses = [f"{c}\n  hint: {hints[c.state]}" for c in changes if c.state in hints]
    if losses:
        raise BuildError("\n".join(losses))


def _new_contents(
    folder: Path, modules: Sequence[Sources], changes: list[Change]
) -> dict[Path, bytes]:
    native = [sources for sources in modules if f"{sources.module}.c" in sources.files]
    with _compilers() as pool:
        binaries = pool.map(compile_extension, native)  # compiled while black formats
        contents = {c.path: c.new.encode() for c in changes if c.new is not None}
        for sources, binary in zip(native, binaries, strict=True):
            path = folder / f"{sources.module}{EXTENSION_SUFFIXES[0]}"
            if not path.exists() or path.read_bytes() != binary:
                contents[path] = binary
    return contents


@contextmanager
def _compilers() -> Iterator[ThreadPoolExecutor]:
    """Threads to run compilers in, of which a failed build starts no more."""
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield pool
    except KeyboardInterrupt:  # which reaches neither the threads nor their programs
        processes.stop()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _drop_bytecode(path: Path) -> None:
    """Python trusts bytecode by the source's size and second, which two builds can share."""
    prefixed = Path(importlib.util.cache_from_source(path)).parent  # PYTHONPYCACHEPREFIX
    for cache in {path.parent / "__pycache__", prefixed}:
        for bytecode in cache.glob(f"{path.stem}.*.pyc"):
            bytecode.unlink(missing_ok=True)
