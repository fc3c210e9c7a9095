import io
import json
import os
import pty
import subprocess
import sys
import threading
from importlib.metadata import version

import pytest

from guardgen.cli import terminal
from guardgen.cli.app import COMMANDS
from guardgen.spec.schema import schema


def test_help_lists_every_command(cli):
    status, out, _ = cli("--help")
    assert status == 0
    for name in COMMANDS:
        assert f"\n    {name} " in out
        assert cli(f"{name} --help").out.startswith(f"usage: guardgen {name} ")


def test_help_does_not_import_the_compiler(python):
    status, _, imports = python("-X", "importtime", "-m", "guardgen", "--help")
    assert status == 0
    imported = {line.split()[-1] for line in imports.splitlines()}
    assert "guardgen.cli" in imported
    assert not imported & {"yaml", "jinja2", "black", "guardgen.spec", "guardgen.build"}


def test_version(cli):
    assert cli("--version") == (0, f"guardgen {version('guardgen')}\n", "")


@pytest.mark.parametrize(
    "line", ["", "biuld", "build", "build a.yaml --backend rust", "build a.yaml --check --force"]
)
def test_bad_usage(cli, line):
    status, out, err = cli(line)
    assert (status, out) == (2, "")
    assert err.startswith("usage: guardgen")


def test_schema(cli):
    status, out, _ = cli("schema")
    assert (status, json.loads(out)) == (0, schema())


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "guardgen", "schema"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(("no_color", "shown"), [("", b"\x1b[31mno\x1b[0m"), ("1", b"no")])
def test_colour_on_a_terminal(monkeypatch, no_color, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    screen, device = pty.openpty()
    with open(screen, "rb") as output, open(device, "w") as stream:
        terminal.say("no", terminal.Colour.RED, to=stream)
        assert output.readline().rstrip() == shown


def test_what_a_stream_cannot_encode_is_escaped():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    terminal.say("é", terminal.Colour.RED, to=stream)
    assert stream.buffer.getvalue() == b"\\xe9\n"


def test_progress_shows_only_once_patience_runs_out(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_PATIENCE_SECONDS", 3600)
    with terminal.progress("quick"):
        pass
    monkeypatch.setattr(terminal, "_PATIENCE_SECONDS", 0)
    before = set(threading.enumerate())
    with terminal.progress("slow"):
        for timer in set(threading.enumerate()) - before:
            timer.join()
    assert capsys.readouterr() == ("", "slow...\n")
