"""`guardgen run`, on programs that use no framework."""

import os
import signal
import subprocess
import sys

import pytest


def run(*command, **environment):
    guardgen = [sys.executable, "-m", "guardgen", "run", *map(str, command)]
    return subprocess.run(guardgen, env=os.environ | environment, capture_output=True, text=True)


def test_the_exit_status_and_the_arguments_are_the_commands():
    done = run("--report", "sh", "-c", 'echo "$@"; exit 7', "sh", "--audit", "--", "-h")
    assert (done.returncode, done.stdout, done.stderr) == (7, "--audit -- -h\n", "")
    assert run("--", "sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


@pytest.mark.parametrize(
    ("command", "words"), [([], "no command to run"), (["no-such"], "could not run no-such")]
)
def test_a_command_that_cannot_be_run(command, words):
    done = run(*command)
    assert done.returncode == 2 and words in done.stderr


def test_nothing_is_imported_before_the_program_asks():
    program = (
        "import sys; print(sorted(sys.modules.keys() - {'sitecustomize', '__future__'}), sys.path)"
    )
    plain = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run(sys.executable, "-c", program).stdout == plain.stdout


def test_another_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine'); value = 3\n")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    program = "import sitecustomize; print(sitecustomize.value)"
    done = run(
        sys.executable, "-m", "guardgen", "run", sys.executable, "-c", program, PYTHONPATH=path
    )
    assert (done.stdout.split()[-2:], done.stderr) == (["mine", "3"], "")
