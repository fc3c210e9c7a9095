"""`mesh` and `placements` of torch's DTensor, in a group of one process."""

import pytest
import torch
import torch.distributed as dist
from tables import guards_fixture
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

guards = guards_fixture("""
    frames:
      layout:
        signature: (x)
        entries:
          - guards: {x: {torch: {mesh: [0], placements: [shard(1)]}}}
          - guards: {x: {torch: {mesh: [0], placements: [partial(max)]}}}
          - guards: {x: {torch: {placements: [replicate, shard(0)]}}}
          - guards: {x: {torch: {mesh: [[0]]}}}
          - guards: {x: {torch: {}}}
      fields:
        signature: (x)
        guards:
          x:
            torch:
              mesh: [0]
              dtype: float32
              shape: [8, n]
              strides: [1 * n, 1]
              device: cpu
              requires_grad: true
""")


@pytest.fixture(scope="module")
def spread():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo0" if torch.backends.mps.is_built() else "lo")
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        meshes = {1: DeviceMesh("cpu", [0]), 2: DeviceMesh("cpu", [[0]])}

    def make(local, *placements, **options):
        return DTensor.from_local(local, meshes[len(placements)], placements, **options)

    yield make
    dist.destroy_process_group()


def test_mesh_and_placements(guards, spread):
    x = torch.ones(2, 3)
    values = [
        *(spread(x, Shard(1)), spread(x, Partial("max")), spread(x, Replicate(), Shard(0))),
        *(spread(x, Shard(0), Replicate()), x, spread(x, Shard(0)), spread(x, Partial()), None),
    ]
    assert list(map(guards.layout, values)) == [0, 1, 2, 3, 4, None, None, None]


def test_the_shape_is_the_whole_and_the_strides_are_the_shard(guards, spread):
    def half(local):
        return spread(local, Shard(0), shape=torch.Size([8, 3]), stride=(3, 1)).requires_grad_()

    assert guards.fields(half(torch.ones(4, 3))) == 0
    assert guards.fields(half(torch.ones(4, 3)).detach()) is None
    assert guards.fields(half(torch.ones(3, 4).t())) is None
    assert guards.fields(half(torch.ones(4, 3, dtype=torch.float64))) is None
    assert guards.fields(torch.ones(8, 3, requires_grad=True)) is None
