"""Whose code is whose: the user's is read, a library's is only watched, and some is neither."""

import enum
import functools
import site
import sys
import sysconfig
from collections.abc import Callable, Collection
from pathlib import Path
from types import FunctionType
from typing import Any

_FRAMEWORKS = ("torch", "transformers", "paddle", "mindspore")
_IMMUTABLE_TYPE = 1 << 8


class Role(enum.Enum):
    """What a watch does with a module's code."""

    RECORDED = enum.auto()
    RELAY = enum.auto()  # a part of a tracer: only what it calls is recorded
    SEALED = enum.auto()  # neither it nor what it calls bears on the result
    PLAIN = enum.auto()  # sealed, but opaque when it is given an object of the user's
    OPAQUE = enum.auto()  # it runs the user's code where a watch cannot follow


def _all(role: Role, modules: str) -> dict[str, Role]:
    return dict.fromkeys(modules.split(), role)


_ROLES = {  # of each module and those below it
    **_all(Role.SEALED, "importlib _frozen_importlib _frozen_importlib_external"),
    **_all(Role.SEALED, "linecache logging sympy warnings"),
    **_all(Role.SEALED, "_py_warnings torch._library torch._logging torch._subclasses"),
    **_all(Role.SEALED, "torch.fx.graph torch.fx.node torch.fx.experimental.symbolic_shapes"),
    **_all(Role.SEALED, "torch.fx.experimental.sym_node transformers.utils.logging"),
    **_all(Role.PLAIN, "os re traceback"),
    **_all(Role.RELAY, "jax threading torch._compile torch._dynamo torch._export torch._functorch"),
    **_all(Role.RELAY, "torch._higher_order_ops torch._ops torch.export torch.fx._symbolic_trace"),
    **_all(Role.RELAY, "torch.fx.experimental.proxy_tensor torch.fx.proxy torch.overrides"),
    **_all(Role.RELAY, "torch.utils._python_dispatch torch.utils._stats"),
    **_all(Role.OPAQUE, "concurrent guardgen multiprocessing numba torch._dynamo.convert_frame"),
    **_all(Role.OPAQUE, "torch._inductor torch.jit._script triton"),
}
_ROLES_OF_FUNCTIONS = {
    ("threading", "start"): Role.OPAQUE,
    ("torch._dynamo.eval_frame", "compile_wrapper"): Role.OPAQUE,
    ("torch.fx.experimental.proxy_tensor", "__torch_dispatch__"): Role.SEALED,
    ("weakref", "remove"): Role.SEALED,
    ("torch.utils.weak", "remove"): Role.SEALED,
    # The readers know what these two do.
    ("torch.nn.modules.module", "__getattr__"): Role.SEALED,
    ("torch.nn.modules.module", "__setattr__"): Role.SEALED,
}


class Origins:
    """The package of the function under capture is followed wherever it is installed.

    A framework does not become the user's own because one of its models is what is called.
    """

    def __init__(self, fn: Callable[..., Any], follow: Collection[str]) -> None:
        fn = fn.func if type(fn) is functools.partial else fn
        package = _package(getattr(fn, "__module__", None))
        is_model = package in _FRAMEWORKS and not isinstance(fn, FunctionType)
        is_own = not is_model and package not in sys.stdlib_module_names
        self._followed = dict.fromkeys([*follow, *[package] * is_own], True)

    def is_followed(self, module: object) -> bool:
        package = _package(module)
        if package not in self._followed:
            self._followed[package] = not _is_library(package)
        return self._followed[package]

    def is_followed_function(self, function: FunctionType) -> bool:
        return self.is_followed(function.__globals__.get("__name__"))

    def is_followed_class(self, kind: type) -> bool:
        """One made by `type`, `ABCMeta` or `make_dataclass` may claim to be a standard one."""
        module = getattr(kind, "__module__", None)
        if self.is_followed(module):
            return True
        if not can_be_patched(kind) or module not in ("abc", "types", "enum", "dataclasses"):
            return False
        return getattr(sys.modules[module], kind.__name__, None) is not kind


@functools.lru_cache(maxsize=8192)
def role_of(module: str, function: str) -> Role:
    role = _ROLES_OF_FUNCTIONS.get((module, function))
    while module and not role:
        role, module = _ROLES.get(module), module.rpartition(".")[0]
    return role or Role.RECORDED


def role_of_function(function: FunctionType) -> Role:
    return role_of(str(function.__globals__.get("__name__")), function.__code__.co_name)


def can_be_patched(kind: type) -> bool:
    return not kind.__flags__ & _IMMUTABLE_TYPE


def is_stranger(module: object) -> bool:
    """Whether it is a library of which nothing is known: what it reads, or what it calls."""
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
