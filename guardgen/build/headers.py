"""The installed Python, NumPy, torch and Paddle, as a compiler needs to see them."""

import importlib.util
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from guardgen.errors import BuildError


@dataclass(frozen=True)
class Headers:
    """One library. `build` changes when the library does, even if its paths stay the same."""

    build: str
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...] = ()
    run_path_flags: tuple[str, ...] = ()


def python_headers() -> Headers:
    folders = dict.fromkeys(map(sysconfig.get_path, ("include", "platinclude")))
    if not any(Path(folder, "Python.h").is_file() for folder in folders):
        raise BuildError(
            f"the C back end needs Python.h, which is not in {next(iter(folders))}\n"
            f"  hint: install Python's headers (`apt install python3.{sys.version_info.minor}-dev`,"
            " `dnf install python3-devel`), or use the Python back end"
        )
    # Not -isystem: gcc would resolve a debug build's symlinks and read the wrong pyconfig.h.
    flags = tuple(f"-I{folder}" for folder in folders)
    return Headers(f"{sys.version} {sysconfig.get_config_var('SOABI')}", flags)


def numpy_headers() -> Headers:
    _folder_of("numpy")
    import numpy

    return Headers(numpy.__version__, ("-isystem", numpy.get_include()))


def torch_headers() -> Headers:
    """Found without importing torch, which takes longer than most builds."""
    folder = _folder_of("torch")
    if not (folder / "include" / "c10").is_dir():
        raise BuildError(
            f"the C back end needs torch's headers, which are not in {folder / 'include'}\n"
            "  hint: `pip install --force-reinstall torch` brings them, or use the Python back end"
        )
    version = _torch_version()
    if_used = "-Wl,-dead_strip_dylibs" if sys.platform == "darwin" else "-Wl,--as-needed"
    return Headers(
        f"{version['__version__']} {version['git_version']}",
        compile_flags=(
            *("-isystem", str(folder / "include")),
            "-D_GLIBCXX_USE_CXX11_ABI=1",  # the only ABI of the supported releases
            f'-DGG_TORCH_BUILD="{version["__version__"]}"',
        ),
        link_flags=(f"-L{folder / 'lib'}", if_used, "-lc10"),
        run_path_flags=("-Xlinker", "-rpath", "-Xlinker", str(folder / "lib")),
    )


def torch_release() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", _torch_version()["__version__"])[:2]))


def _torch_version() -> dict[str, str]:
    version: dict[str, str] = {}
    exec((_folder_of("torch") / "version.py").read_bytes(), version)
    return version


def paddle_headers() -> Headers:
    """Found without importing Paddle, as torch's are."""
    folder = _folder_of("paddle", "paddlepaddle")
    text = (folder / "version" / "__init__.py").read_text(encoding="utf-8")
    build = " ".join(re.findall(r"^(?:full_version|commit) *= '(.*)'", text, re.MULTILINE))
    return Headers(build, ("-isystem", str(folder / "include"), f'-DGG_PADDLE_BUILD="{build}"'))


LIBRARY_HEADERS = {"numpy": numpy_headers, "torch": torch_headers, "paddle": paddle_headers}


def _folder_of(library: str, distribution: str = "") -> Path:
    found = importlib.util.find_spec(library)
    if found is None or found.origin is None:
        raise BuildError(
            f"the C back end compiles `{library}` checks against {library}, which is not"
            f" installed\n  hint: `pip install {distribution or library}`"
        )
    return Path(found.origin).parent
