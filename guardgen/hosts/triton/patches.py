"""The host's changes to Triton's classes. The only other trace of it is each kernel's site."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from triton.runtime import Autotuner, Config, Heuristics, JITFunction, driver

from guardgen.hosts.triton import stock
from guardgen.hosts.triton.native import Native, Setup
from guardgen.hosts.triton.releases import check_release, is_known
from guardgen.hosts.triton.site import Site
from guardgen.hosts.triton.slots import SPARES

Learn = Callable[[Any, Any, Any, tuple[Any, ...], dict[str, Any]], None]

_MOST_IDLE_LAUNCHES = 100
_INHERITED = object()
_originals: dict[tuple[type, str], Any] = {}
_lock = threading.RLock()  # the launcher arrives on the thread that waits for builds
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class Patches:
    """At first a Python wrapper shows the host each new kernel. Then the launcher takes over."""

    def __init__(self, learn: Learn, audit: bool) -> None:
        self._learn, self._audit = learn, audit
        self._run_function = JITFunction.run
        self._tuning: list[Any] = []
        self._changes: dict[tuple[type, str], tuple[Any, Any]] = {}  # the original, and ours
        self._native: Native | None = None
        self._is_undone = False
        self._set(Autotuner, "_bench", self._marking_as_tuning(Autotuner._bench))
        self._set(JITFunction, "run", self._watching(JITFunction.run))

    def hand_over(self, native: Native) -> None:
        """A method that someone else has changed stays as it is, and calls ours further in."""
        with _lock:
            if self._is_undone or self._native:
                return
            is_watching = (JITFunction, "run") in self._changes
            self._restore(JITFunction, "run")
            if not is_watching:
                check_release()
            launcher, torch = native.launcher, sys.modules.get("torch")
            launcher.open(self._setup(torch), stock.call_launcher)
            self._native = native
            for owner, name, ours in (
                (JITFunction, "run", launcher.run_function),
                (Autotuner, "run", launcher.run_autotuner),
                (JITFunction, "__getitem__", launcher.subscript),
                (Autotuner, "__getitem__", launcher.subscript),
                (Heuristics, "__getitem__", _traceable(launcher.subscript, torch)),
            ):
                if is_known(theirs := getattr(owner, name)):
                    self._set(owner, name, functools.wraps(theirs)(ours) if name == "run" else ours)

    def undo(self) -> None:
        with _lock:
            self._is_undone = True
            if self._native:
                self._native.launcher.close()
            for owner, name in list(self._changes):
                self._restore(owner, name)

    def _setup(self, torch: Any) -> Setup:
        fast_device = torch and getattr(torch._C, "_cuda_getDevice", None)
        return Setup(
            driver,
            fast_device and torch.cuda.current_device,
            fast_device,
            torch._C._dynamo.eval_frame.set_eval_frame if torch else lambda _: None,
            self._run_function,
            _original(Autotuner, "run"),
            _original(Heuristics, "run"),
            _original(Config, "all_kwargs"),
            stock.launch,
            stock.launch_unwatched,
            Site,
            SPARES,
            self._tuning,
            self._learn,
            stock.audit if self._audit else None,
        )

    def _set(self, owner: type, name: str, ours: Any) -> None:
        self._changes[owner, name] = vars(owner).get(name, _INHERITED), ours
        setattr(owner, name, ours)

    def _restore(self, owner: type, name: str) -> None:
        """A later patch of someone else's stays. If it calls ours, that calls Triton's."""
        original, ours = self._changes.pop((owner, name), (None, _INHERITED))
        if vars(owner).get(name) is ours and original is _INHERITED:
            delattr(owner, name)
        elif vars(owner).get(name) is ours:
            setattr(owner, name, original)

    def _marking_as_tuning(self, bench: Callable[..., Any]) -> Callable[..., Any]:
        """Triton times all configurations through its own code, and losers get no guards."""

        @functools.wraps(bench)
        def marked(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
            self._tuning.append(tuner)
            try:
                return bench(tuner, *args, **kwargs)
            finally:
                self._tuning.pop()

        return marked

    def _watching(self, run: Callable[..., Any]) -> Callable[..., Any]:
        """The wrapper costs a little, so it leaves once launches have stopped bringing news."""
        shown: set[int] = set()
        idle = 0

        @functools.wraps(run)
        def watched(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
            nonlocal idle
            if self._native:  # someone has wrapped this wrapper
                return self._native.launcher.run_function(kernel, *args, **kwargs)
            compiled = run(kernel, *args, **kwargs)
            if self._tuning or self._is_undone or kwargs["warmup"] or compiled is None:
                return compiled
            if id(compiled) not in shown:
                shown.add(id(compiled))
                del kwargs["grid"], kwargs["warmup"]
                self._learn(kernel, compiled, None, args, kwargs)
            elif (idle := idle + 1) == _MOST_IDLE_LAUNCHES:
                with _lock:
                    if not self._native:
                        self._restore(JITFunction, "run")
            return compiled

        return watched


def _original(owner: type, name: str) -> Any:
    """Triton's own method, or None. A wrapper of ours from an earlier host still needs it."""
    if is_known(method := getattr(owner, name)):
        _originals[owner, name] = method
    return _originals.get((owner, name))


def _traceable(subscript: Callable[[Any, Any], Any], torch: Any) -> Callable[[Any, Any], Any]:
    """Dynamo knows the other kinds of kernel by their class, but traces into `Heuristics`."""
    if not torch:
        return subscript
    is_traced, in_python = torch.compiler.is_dynamo_compiling, Heuristics.__getitem__

    def __getitem__(kernel: Any, grid: Any) -> Any:
        return in_python(kernel, grid) if is_traced() else subscript(kernel, grid)

    return __getitem__
