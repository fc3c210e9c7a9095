"""Finds a C or C++ compiler, and runs it."""

from __future__ import annotations

import os
import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from guardgen.build import processes
from guardgen.errors import BuildError

_AMBIENT = (
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "DEVELOPER_DIR",
    "LIBRARY_PATH",
    "MACOSX_DEPLOYMENT_TARGET",
    "SDKROOT",
)
"""Environment variables that compilers read for themselves."""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]

    @classmethod
    def for_c(cls) -> Compiler:
        return cls._find("C", "CC", "cc")

    @classmethod
    def for_cpp(cls) -> Compiler:
        return cls._find("C++", "CXX", "c++")

    @classmethod
    def _find(cls, language: str, variable: str, usual: str) -> Compiler:
        chosen = words_of(variable)
        built_python = shlex.split(sysconfig.get_config_var(variable) or usual)
        for name, *arguments in [chosen] if chosen else [built_python, [usual]]:
            if program := shutil.which(name):
                return cls((os.path.abspath(program), *arguments))
        why = f"{variable} names `{chosen[0]}`, which was not found" if chosen else "found none"
        raise BuildError(
            f"the C back end needs a {language} compiler, but {why}\n"
            "  hint: install gcc or clang (`apt install build-essential`, `dnf install gcc-c++`,"
            f" `xcode-select --install`), set {variable}, or use the Python back end"
        )

    def identity(self) -> list[object]:
        """What changes when the compiler does, learnt without running it."""
        programs = filter(None, map(shutil.which, self.command))  # two in `ccache gcc`
        return [
            self.command,
            [(status.st_size, status.st_mtime_ns) for status in map(os.stat, programs)],
            [os.environ.get(name) for name in _AMBIENT],
        ]

    def run(self, arguments: Sequence[str], folder: Path, task: str) -> None:
        command = [*self.command, *arguments]
        status, output = processes.run(["/usr/bin/env", f"TMPDIR={folder}", *command], folder)
        if status:
            words = output.rstrip() or f"exit status {status}"
            raise BuildError(f"could not {task}:\n{words}\n  command: {shlex.join(command)}")


def words_of(variable: str) -> list[str]:
    """An environment variable, split as a shell would split it."""
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise BuildError(f"could not read {variable}: {error}") from None
