"""The thread that runs native builds."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from guardgen.dispatch import background

BUILD = """
import os, sys, guardgen
from guardgen.dispatch import background

spec = guardgen.loads("frames: {f: {signature: (x), guards: {x: {equals: 1}}}}")
future = background.submit(lambda: guardgen.compile(spec, "c"))
if sys.stdin.readline() == "wait\\n":
    print(future.result().f(1))
"""

FORK = """
import os, threading
from guardgen.dispatch import background

parent, release = os.getpid(), threading.Event()
futures = [background.submit(lambda: os.getpid() != parent or release.wait()) for _ in range(2)]
if not os.fork():
    os._exit(not (background.wait() and all(future.result() for future in futures)))
release.set()
print(background.wait(), os.wait()[1])
"""


def test_jobs_run_in_order_and_failures_reach_their_futures():
    release, order = threading.Event(), []
    background.submit(release.wait).add_done_callback(lambda _: order.append("callback"))
    failing = background.submit(lambda: 1 / 0)
    last = background.submit(lambda: order.append("last") or 7)
    assert not background.wait(timeout=0)
    release.set()
    assert background.wait()
    assert (order, last.result()) == (["callback", "last"], 7)
    assert isinstance(failing.exception(), ZeroDivisionError)


def test_the_child_of_a_fork_finishes_the_jobs():
    output = subprocess.check_output([sys.executable, "-c", FORK], text=True)
    assert output == "True 0\n"


@pytest.mark.parametrize("is_killed", [False, True])
def test_exiting_mid_build_leaves_no_compiler_and_a_sound_cache(tmp_path, is_killed):
    """The first compiler starts a pass that never ends, and holds a pipe open while it lives."""
    pipe, compiler, scratch = tmp_path / "pipe", tmp_path / "cc", tmp_path / "scratch"
    os.mkfifo(pipe)
    scratch.mkdir()
    compiler.write_text(f'#!/bin/sh\n[ -p {pipe} ] || exec cc "$@"\nsleep 1000 > {pipe}\nexit 1\n')
    compiler.chmod(0o755)
    settings = {"CC": str(compiler), "GUARDGEN_CACHE_DIR": str(tmp_path / "cache")}
    options = {"env": os.environ | settings | {"TMPDIR": str(scratch)}, "text": True}
    command = [sys.executable, "-W", "error", "-c", BUILD]

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, **options) as process, pipe.open() as alive:
        if is_killed:
            process.send_signal(signal.SIGKILL)
        _, errors = process.communicate("")
        assert (alive.read(), errors) == ("", "")
    assert is_killed or (process.returncode, [*scratch.iterdir()]) == (0, [])

    pipe.unlink()
    assert subprocess.check_output(command, input="wait\n", **options) == "0\n"
