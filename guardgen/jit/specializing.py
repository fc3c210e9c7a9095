"""The `specialize` decorator."""

from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from guardgen.emit import BACKENDS
from guardgen.jit.cache import Cache
from guardgen.jit.compiling import Settings
from guardgen.jit.copying import make_copyable
from guardgen.jit.policy import Options

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class Specialized(Protocol[P, R]):
    cache: Cache

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    @overload
    def __get__(self, instance: None, owner: type, /) -> "Specialized[P, R]": ...
    @overload
    def __get__(self, instance: object, owner: type, /) -> "Specialized[..., R]": ...


def specialize(
    compiler: Callable[..., Any],
    *,
    dynamic: Callable[..., Any] | None = None,
    limit: int = 256,
    hot: int = 200,
    backend: str = "c",
    unsafe_relax_after: int | None = None,
    **options: Any,
) -> Callable[[Callable[P, R]], Specialized[P, R]]:
    """Call `compiler(fn, *args, **kwargs)` once for each kind of call, and reuse what it returns.

    `dynamic(fn, shapes, *args, **kwargs)` compiles instead when a call differs from an entry only
    in shapes; it may return None to decline. At most `limit` entries are kept. An entry that has
    been used `hot` times moves into a dispatcher built with `backend`, or with Python if C cannot
    be compiled. The other keywords are those of `guardgen.jit.Options`.

    With `unsafe_relax_after`, an entry that has been used that often stops checking the globals,
    cells and attributes that have never changed, and gives wrong answers if they then do.
    """
    if not callable(compiler) or not (dynamic is None or callable(dynamic)):
        raise TypeError("the compiler and `dynamic` must be callable")
    if backend not in BACKENDS:
        raise ValueError(f"backend must be one of {BACKENDS}, not {backend!r}")
    counts = {"limit": limit, "hot": hot, "unsafe_relax_after": unsafe_relax_after}
    for name, count in counts.items():
        if count is not None and (type(count) is not int or count < 1):
            raise ValueError(f"{name} must be a positive int, not {count!r}")
    settings = Settings(
        compiler, dynamic, Options(**options), limit, hot, backend, unsafe_relax_after
    )
    return partial(_specialized, settings)


def _specialized(settings: Settings, fn: Callable[P, R]) -> Specialized[P, R]:
    if isinstance(fn, staticmethod | classmethod):
        raise TypeError(f"put @{type(fn).__name__} above @specialize, not below it")
    specialized: Specialized[P, R] = Cache(fn, settings).function
    make_copyable(specialized, fn, partial(_specialized, settings))
    return specialized
