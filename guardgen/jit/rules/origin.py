"""Whether code is the user's own, and so is followed, or a library's, and so is trusted."""

import functools
import site
import sys
import sysconfig
from pathlib import Path
from types import FunctionType

from guardgen.jit.builder import Trace

_FRAMEWORKS = ("torch", "transformers", "paddle", "mindspore")
_IMMUTABLE_TYPE = 1 << 8


def is_followed(trace: Trace, module: object) -> bool:
    """The package of the function under capture is followed wherever it is installed.

    A framework does not become the user's own because one of its models is what is called.
    """
    builder, package = trace.builder, _package(module)
    fn = builder.fn.func if type(builder.fn) is functools.partial else builder.fn
    is_own = package == _package(getattr(fn, "__module__", None))
    if package in _FRAMEWORKS and not isinstance(fn, FunctionType):
        is_own = False
    if package in builder.options.follow or (is_own and package not in sys.stdlib_module_names):
        return True
    return not _is_library(package)


def is_followed_class(trace: Trace, kind: type) -> bool:
    """One made by `type`, `ABCMeta` or `make_dataclass` may claim to be the standard library's."""
    module = kind.__module__
    if is_followed(trace, module):
        return True
    if not can_be_patched(kind) or module not in ("abc", "types", "enum", "dataclasses"):
        return False
    return getattr(sys.modules[module], kind.__name__, None) is not kind


def can_be_patched(kind: type) -> bool:
    return not kind.__flags__ & _IMMUTABLE_TYPE


def is_unknown_library(module: object) -> bool:
    """Whether there is no telling which methods its code calls on what it is given."""
    package = _package(module)
    known = ("guardgen", "numpy", *_FRAMEWORKS)
    return package not in known and package not in sys.stdlib_module_names and _is_library(package)


def _package(module: object) -> str:
    return module.partition(".")[0] if isinstance(module, str) else ""


def _is_library(package: str) -> bool:
    if package == "guardgen" or package in sys.builtin_module_names:
        return True
    names = getattr(sys.modules.get(package), "__dict__", {})
    file = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    if package == "__main__" or not isinstance(file, str):
        return package in sys.stdlib_module_names
    return _is_installed(file)


@functools.cache
def _is_installed(file: str) -> bool:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    path = Path(file)
    return "site-packages" in path.parts or any(map(path.is_relative_to, folders))
