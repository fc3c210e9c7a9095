"""Workloads in which generated code decides every lookup, and one in which it decides few."""

import functools
import subprocess
import sys

import pytest
import torch
from torch.utils import checkpoint
from torch_hosting import as_kept, fresh_dynamo, same_as_stock  # noqa: F401

import guardgen
from guardgen.hosts.dynamo.gate import PATIENCE

X = torch.arange(4.0)


def decided_natively(story, **options):
    runs, host = same_as_stock(story, **options)
    report = host.report()
    assert report.fallbacks == 0 and report.calls >= len(runs) // 3 > 0, report
    return runs


def test_selective_checkpointing():
    def story(compile):
        block = compile(lambda x: (x @ x).sin())
        contexts = functools.partial(checkpoint.create_selective_checkpoint_contexts, [])
        for _ in range(3):
            x = X.clone().requires_grad_()
            checkpoint.checkpoint(block, x, use_reentrant=False, context_fn=contexts).backward()
            yield x.grad

    decided_natively(story)


class Tagged(torch.Tensor):
    pass


class Wrapper(torch.Tensor):
    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)

    def __init__(self, inner):
        self.inner = inner

    def __repr__(self):
        return "Wrapper"

    def __tensor_flatten__(self):
        return ["inner"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return Wrapper(parts["inner"])

    @classmethod
    def __torch_dispatch__(cls, function, types, args, kwargs=None):
        return Wrapper(function(*(a.inner if type(a) is cls else a for a in args), **kwargs or {}))


@pytest.mark.parametrize(
    "make", [lambda x: x.as_subclass(Tagged), Wrapper], ids=["plain", "wrapper"]
)
def test_tensor_subclasses(make):
    def story(compile):
        compiled = compile(lambda x: x * 2)
        for x in (X, X + 1, X.double(), X, X.double()):
            result = compiled(make(x))
            yield result.inner if make is Wrapper else result.as_subclass(torch.Tensor)

    assert decided_natively(story) == [0, 0, 1, 0, 1]


@pytest.mark.parametrize("hooks", [1, 2])
def test_blocks_that_share_an_entry_and_each_have_hooks(hooks):
    def story(compile):
        torch.manual_seed(0)
        blocks = [torch.nn.Sequential(torch.nn.Linear(4, 4)) for _ in range(3)]
        for block in blocks * hooks:
            block[0].register_forward_hook(lambda layer, inputs, output: output * 2)
        compiled = compile(lambda block, x: block(x))
        yield from (compiled(block, X).detach() for block in blocks * 2)

    assert decided_natively(story) == [0] * 6


class Adapted(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.adapters = torch.nn.ModuleDict({name: torch.nn.Linear(4, 4) for name in "ab"})
        self.active = ["a"]

    def forward(self, x):
        return x + sum(self.adapters[name](x) for name in self.active)


def test_switching_adapters():
    def story(compile):
        torch.manual_seed(0)
        model = torch.nn.Sequential(*(Adapted() for _ in range(6)))
        compiled = compile(model)
        for name in "abab" * 2:
            for layer in model:
                layer.active = [name]
            yield compiled(X).detach()

    assert decided_natively(story) == [0, 1] * 4


TENSOR_PARALLEL = """
import torch, guardgen
from torch import distributed, nn
from torch.distributed.tensor import DeviceMesh, Replicate, parallel
from torch.testing._internal.distributed.fake_pg import FakeStore

distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
mesh, graphs = DeviceMesh("cpu", [0, 1]), []
plan = {"0": parallel.ColwiseParallel(), "1": parallel.RowwiseParallel()}
blocks = [nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)) for _ in range(2)]
model = nn.Sequential(*(parallel.parallelize_module(block, mesh, plan) for block in blocks))
compiled = torch.compile(model, backend=lambda graph, _: graphs.append(graph) or graph)
with guardgen.accelerate("torch", audit=True) as host, torch.no_grad():
    for mode in (model.train, model.eval) * 3:
        for rows in (2, 3):
            mode(), compiled(torch.ones(rows, 4)), host.wait()
    report, before = host.report(), len(graphs)
    assert report.calls and not report.kept and not report.fallbacks, report
    blocks[1][1].weight = nn.Parameter(blocks[1][1].weight.redistribute(mesh, [Replicate()]))
    compiled(torch.ones(3, 4))
    assert len(graphs) == before + 1
"""


def test_a_tensor_parallel_model():
    assert subprocess.run([sys.executable, "-c", TENSOR_PARALLEL]).returncode == 0


def test_misses_on_the_arguments():
    def story(compile):
        compiled = compile(lambda x, n: x * n)
        yield from (compiled(X, n) for n in (1, 2, 1))
        with torch.compiler.set_stance("eager_on_recompile"):
            yield from (compiled(*call) for call in ((X, 3), (X[:2], 1), (X.double(), 2), (1, 1)))

    assert decided_natively(story, dynamic=False) == [0, 1, 0]


def test_an_entry_that_mostly_falls_back_goes_back_to_dynamo():
    freed = X.clone()
    freed.untyped_storage().resize_(0)
    with guardgen.accelerate("torch") as host:
        compiled = torch.compile(lambda x: torch.ones(x.shape), backend="eager")
        compiled(X)
        host.wait()
        for x in (X, freed) * PATIENCE:
            compiled(x)
        assert (host.report().replaced, host.report().fallbacks) == (1, PATIENCE)
        with as_kept("left most lookups to Dynamo"), torch.compiler.set_stance("fail_on_recompile"):
            assert all(compiled(freed).sum() == 4 for _ in range(2 * PATIENCE))
        assert (host.report().replaced, host.report().kept) == (0, 1)
        assert host.report().fallbacks == 2 * PATIENCE

        host.wait()
        (entry,), asked = host.entries, []
        entry._answer.point_at(asked.append)
        with torch.compiler.set_stance("fail_on_recompile"):
            assert compiled(freed).sum() == 4 and not asked
