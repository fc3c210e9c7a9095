"""What the tests of `accelerate("torch")` share."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch

import guardgen

ignoring_torchs_warnings = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning"
)


@pytest.fixture(autouse=True)
def fresh_dynamo(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")  # most of the time would go to the optimiser
    torch._dynamo.reset()
    with torch._dynamo.config.patch(recompile_limit=32):
        yield
    torch._dynamo.reset()


class Backend:
    """Runs each graph as it is, and logs which one ran."""

    def __init__(self):
        self.graphs, self.runs = 0, []

    def __call__(self, graph, inputs):
        number, self.graphs = self.graphs, self.graphs + 1

        def run(*args):
            self.runs.append(number)
            return graph(*args)

        return run


def audited():
    return guardgen.accelerate("torch", audit=True)


def all_replaced(host):
    host.wait()
    report = host.report()
    assert report.replaced and not report.kept, report
    return report


def as_kept(words):
    return pytest.warns(guardgen.NotAcceleratedWarning, match=words)


def play(story, host=None, **options):
    """The graphs that ran, and the results. `story(compile)` yields after each call."""
    torch._dynamo.reset()
    backend, results = Backend(), []
    for result in story(lambda function: torch.compile(function, backend=backend, **options)):
        results.append(result)
        if host:
            host.wait()
    return backend.runs, results


def same_as_stock(story, **options):
    """Play the story with stock guards and with ours. Gives the graphs that ran, and the host."""
    expected_runs, expected = play(story, **options)
    torch._dynamo.reset()
    with audited() as host:
        runs, results = play(story, host, **options)
    all_replaced(host)
    assert runs == expected_runs
    torch.testing.assert_close(results, expected, equal_nan=True)
    return runs, host


def start(program, *arguments, **environment):
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | environment, text=True, **pipes)


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output
