import warnings

import pytest
import readers
import torch
from array_scenarios import EXAMPLES, assert_all_ways_agree


class Subclass(torch.Tensor):
    pass


GRID, IMAGES = torch.zeros(3, 2), torch.zeros(2, 3, 2, 2)
VALUES = [
    *(GRID, GRID.T, GRID[1:], GRID[0], GRID[:, 1], GRID.double(), GRID.char()[1:], GRID.clone()),
    *(IMAGES, IMAGES.permute(0, 3, 1, 2), torch.zeros(()), torch.zeros(0, 2), None),
    *(GRID.as_subclass(Subclass), GRID.to("meta"), GRID.cfloat().conj(), GRID.to_sparse()),
    *(torch._to_functional_tensor(GRID), torch._subclasses.FakeTensorMode().from_tensor(GRID)),
]


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_torch(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of unreachable entries, and of a fake tensor's address
        assert_all_ways_agree("torch", VALUES, seed, [readers.portable])
