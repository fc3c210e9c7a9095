import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from guardgen.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test starts in an empty folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def python():
    """Runs a new interpreter."""

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def write_spec():
    """Writes a spec whose function `f` hits on one value."""

    def write(name="rows.yaml", value=1, head=""):
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        frame = f"  f:\n    signature: (x)\n    guards:\n      x: {{equals: {value}}}\n"
        path.write_text(f"{head}frames:\n{frame}", "utf-8")

    return write
