"""`accelerate("torch")` across processes: the cache, exports, and ranks that start together."""

import shutil
import subprocess
import sys

from torch_hosting import finish, fresh_dynamo, start  # noqa: F401

TRAINING = """
import sys, torch, guardgen

host = guardgen.accelerate("torch")
model = torch.nn.Linear(4, 4)
adam = torch.optim.Adam(model.parameters())
torch.compile(model, backend="eager", dynamic=True)(torch.ones(3, 4)).sum().backward()
torch.compile(adam.step, backend="eager")()
host.wait()
host.export(sys.argv[1])
print(host.report())
"""

RANK = """
import os, sys, torch, guardgen
from torch import distributed
from torch.distributed.tensor import DeviceMesh, Replicate, Shard, distribute_tensor

store, rank = sys.argv[1], int(sys.argv[2])
distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
mesh, whole, graphs = DeviceMesh("cpu", [0, 1]), torch.arange(8.0), []
compiled = torch.compile(lambda x: x * 2, backend=lambda graph, _: graphs.append(graph) or graph)
with guardgen.accelerate("torch", audit=True) as host:
    for placement in (Shard(0), Shard(0), Replicate(), Shard(0), Replicate()):
        doubled = compiled(distribute_tensor(whole, mesh, [placement]))
        assert torch.equal(doubled.full_tensor(), whole * 2)
        host.wait()
    all_replaced = (host.report().replaced, host.report().kept) == (2, 0)
    print(len(graphs), all_replaced, host.report().fallbacks)
distributed.barrier()
sys.stdout.flush()
os._exit(0)  # gloo's threads can abort an interpreter that is shutting down
"""


def test_a_second_process_builds_nothing_and_exports_the_same(tmp_path):
    log, compiler = tmp_path / "log", tmp_path / "logging-cc"
    compiler.write_text(f'#!/bin/sh\necho >> {log}\nexec {shutil.which("cc")} "$@"\n')
    compiler.chmod(0o755)
    runs = []
    for seed in ("1", "2"):
        report = finish(start(TRAINING, tmp_path / seed, CC=str(compiler), PYTHONHASHSEED=seed))
        files = {path.name: path.read_text() for path in (tmp_path / seed).iterdir()}
        runs.append((report, files, log.read_text()))
    assert runs[0] == runs[1]
    assert runs[0][0].startswith("cache entries: 3 replaced, 0 kept\n")

    build = [sys.executable, "-m", "guardgen", "build", tmp_path / "1", "-o", tmp_path / "built"]
    subprocess.run(build, check=True, capture_output=True)
    assert len([*(tmp_path / "built").glob("guards_*.py")]) == 3


def test_two_ranks_with_distributed_tensors(tmp_path):
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [start(RANK, tmp_path / "store", n, GLOO_SOCKET_IFNAME=loopback) for n in range(2)]
    assert [finish(rank) for rank in ranks] == ["2 True 0\n"] * 2
