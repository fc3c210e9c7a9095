"""A pytest plugin that runs each of PyTorch's own tests under an audit, and sums up the reports.

Those tests call a function again at once, so each build is waited for. A test that fails anyway,
as some do on a torch that they were not written for, is not held against guardgen: the run fails
only for a disagreement.
"""

import collections
import importlib
import unittest
import warnings

import pytest

import guardgen
from guardgen.dispatch import background
from guardgen.hosts.dynamo.audit import Auditor
from guardgen.hosts.host import Host

totals, reasons, disagreements = collections.Counter(), collections.Counter(), []


GONE = {
    "torch._dynamo.exc": {"IncorrectUsage": RuntimeError},
    "torch._dynamo.testing": {"requiresPy310": lambda test: test},
    "torch.testing._internal.common_utils": {
        "disable_translation_validation_if_dynamic_shapes": lambda test: test
    },
    "torch.testing._internal.inductor_utils": {"HAS_CUDA": False},
    "torch.testing._internal.triton_utils": {"requires_cuda": unittest.skip("needs a GPU")},
}
"""What those tests import, and a later torch no longer has."""


def pytest_configure():
    for module, names in GONE.items():
        for name, value in names.items():
            vars(importlib.import_module(module)).setdefault(name, value)


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, help="run only one test in this many")
    parser.addoption("--stock", action="store_true", help="leave guardgen off, to compare")


def pytest_collection_modifyitems(config, items):
    items[:] = items[:: config.getoption("every")]


@pytest.fixture(autouse=True)
def audited(request, monkeypatch):
    def build_at_once(host, record, job):
        build(host, record, job)
        background.wait()

    def note_disagreement(auditor):
        try:
            raise_disagreement(auditor)
        except guardgen.AuditError as error:  # which the test might swallow
            disagreements.append(f"{request.node.nodeid}: {error}")
            raise

    if request.config.getoption("stock"):
        yield
        return
    build, raise_disagreement = Host.build, Auditor.raise_disagreement
    monkeypatch.setattr(Host, "build", build_at_once)
    monkeypatch.setattr(Auditor, "raise_disagreement", note_disagreement)
    warnings.simplefilter("ignore", guardgen.NotAcceleratedWarning)
    with guardgen.accelerate("torch", audit=True) as host:
        yield
    report = host.report()
    totals.update({key: getattr(report, key) for key in ("replaced", "kept", "calls", "fallbacks")})
    reasons.update(line.reason for line in report.lines if line.reason)


def pytest_terminal_summary(terminalreporter):
    lines = [f"{count:6} {name}" for name, count in (*totals.items(), *reasons.most_common())]
    terminalreporter.section("guardgen")
    terminalreporter.line(
        "\n".join([*lines, f"{len(disagreements):6} disagreements", *disagreements])
    )


def pytest_sessionfinish(session):
    if totals["replaced"]:
        session.exitstatus = int(bool(disagreements))
