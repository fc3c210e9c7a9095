"""`guardgen run` on programs that use `torch.compile` and know nothing of guardgen."""

import re
import sys

from test_run import run
from torch_hosting import fresh_dynamo  # noqa: F401

SCRIPT = """
import sys, threading
assert "torch" not in sys.modules
import torch
assert "torch._dynamo" not in sys.modules and "guardgen" not in sys.modules
import torch._inductor.compile_fx
assert type(torch._inductor.compile_fx.__loader__).__name__ == "SourceFileLoader"

compiled = torch.compile(lambda x: x + 1, backend="eager")
compiled(torch.ones(2))
sys.modules["guardgen.dispatch.background"].wait()
assert compiled(torch.ones(2)).sum() == 4
"""


def test_every_rank_of_torchrun_is_accelerated(tmp_path):
    (script := tmp_path / "train.py").write_text(SCRIPT)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    loopback = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    done = run("--report", "--audit", *torchrun, *loopback, script)
    assert done.returncode == 0, done.stderr
    report = (
        r"guardgen: torch in process (\d+)\ncache entries: 1 replaced, 0 kept\nlookups: 1 call,"
    )
    assert len(set(re.findall(report, done.stderr))) == 2, done.stderr


def test_the_program_may_ask_for_the_host_too():
    program = """
import torch._dynamo, guardgen
plain = guardgen.accelerate("torch")
with guardgen.accelerate("torch", audit=True) as audited:
    assert audited.audit and not plain.is_open
assert audited.is_open and guardgen.accelerate("torch") is audited
"""
    done = run(sys.executable, "-c", program)
    assert done.returncode == 0, done.stderr
