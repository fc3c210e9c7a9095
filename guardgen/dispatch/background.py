"""One daemon thread that runs native builds in turn, while the caller goes on without them."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from importlib import import_module
from typing import Any, TypeVar

from guardgen.build import processes

T = TypeVar("T")

_NEEDED = ("filelock", "guardgen.build.worker", "guardgen.emit.python", "guardgen.inprocess")
"""Imported before the thread starts: a fork during an import leaves the child a locked module."""

_SECONDS_TO_TIDY_UP = 2.0


class _Worker:
    """A job stays in the queue until it is done, so the child of a fork can do it again."""

    def __init__(self) -> None:
        self.jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self.changed = threading.Condition()
        self.thread: threading.Thread | None = None

    def start(self) -> None:
        if self.jobs and self.thread is None:
            self.thread = threading.Thread(target=self._work, name="guardgen-build", daemon=True)
            self.thread.start()

    def _work(self) -> None:
        while self._run_first():
            pass

    def _run_first(self) -> bool:
        """Whether there is another. The thread ends with the queue, and so keeps nothing alive."""
        job, future = self.jobs[0]
        finish: Callable[[Any], None]
        try:
            finish, outcome = future.set_result, job()
        except BaseException as error:
            finish, outcome = future.set_exception, error
        with self.changed:
            if processes.are_stopped():
                return False
            finish(outcome)
            self.jobs.popleft()
            self.changed.notify_all()
            if not self.jobs:
                self.thread = None
            return bool(self.jobs)

    def stop(self) -> None:
        """At exit: end the compiler, let its build remove its files, and hand the rest over."""
        if thread := self.thread:
            if processes.stop():
                thread.join(_SECONDS_TO_TIDY_UP)
            import_module("guardgen.build.worker").hand_over()

    def forget_thread(self) -> None:
        self.changed, self.thread = threading.Condition(), None


_worker = _Worker()
atexit.register(_worker.stop)
os.register_at_fork(
    before=lambda: _worker.changed.acquire(),
    after_in_parent=lambda: _worker.changed.release(),
    after_in_child=_worker.forget_thread,
)


def submit(job: Callable[[], T]) -> Future[T]:
    """Run the job after those before it. The future's callbacks run before `wait` returns.

    The child of a fork takes up the unfinished jobs at its next `submit` or `wait`.
    """
    for module in _NEEDED:
        import_module(module)
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # a job that is no longer wanted returns early itself
    with _worker.changed:
        _worker.jobs.append((job, future))
        _worker.start()
    return future


def wait(timeout: float | None = None) -> bool:
    """Block until every job is done. False if the time ran out first."""
    with _worker.changed:
        _worker.start()
        return _worker.changed.wait_for(lambda: not _worker.jobs, timeout)
