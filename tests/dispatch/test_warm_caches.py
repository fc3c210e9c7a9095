"""Builds leave the user's process alone, outlive a short job, and serve a machine without gcc."""

import os
import subprocess
import sys
import time

import pytest

JOB = """
import sys, guardgen

fast = guardgen.specialize(lambda fn, *args: fn, hot=2)(lambda n, token: n)
for _ in range(3):
    fast(int(sys.argv[1]), "made-up-" + sys.argv[1])
if sys.argv[2:]:
    fast.cache.wait()
    print(fast.cache.backend, "guardgen.emit.c" in sys.modules)
"""


@pytest.fixture
def job(tmp_path):
    def run(*arguments, **variables):
        env = os.environ | {"GUARDGEN_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-W", "error", "-c", JOB, *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    return run


def test_c_is_generated_elsewhere_and_then_needs_no_compiler(job, tmp_path):
    assert job("1", "wait", PATH=str(tmp_path), CC="") == "python False\n"
    assert job("1", "wait") == "c False\n"
    assert job("2", "wait", PATH=str(tmp_path), CC="") == "c False\n"
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert [path.suffix for path in files] == [".so"]
    assert b"made-up" not in files[0].read_bytes()


def test_a_job_that_exits_first_still_fills_the_cache(job, tmp_path):
    assert job("1") == ""
    deadline = time.monotonic() + 300
    while not list(tmp_path.glob("cache/*/*.so")) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert job("2", "wait", CC="no-such-cc") == "c False\n"


FORK = """
import os, guardgen

fast = guardgen.specialize(lambda fn, *args: fn, hot=2)(lambda n: n)
fast(1), fast(1), fast(1)
if os.fork():
    print(os.wait()[1])
else:
    while fast.cache.backend != "c":
        fast(1)
    os._exit(0)
"""


def test_the_child_of_a_fork_takes_up_the_build_by_itself(tmp_path):
    env = os.environ | {"GUARDGEN_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-W", "ignore", "-c", FORK]
    assert subprocess.check_output(command, env=env, text=True, timeout=300) == "0\n"
