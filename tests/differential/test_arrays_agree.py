import numpy as np
import pytest
from array_scenarios import EXAMPLES, assert_all_ways_agree

GRID, IMAGES = np.zeros((3, 2), "f4"), np.zeros((2, 3, 2, 2), "f4")
VALUES = [
    *(GRID, GRID.T, GRID[1:], GRID[0], GRID[::-1], GRID.astype("f8"), GRID.astype("i1")[1:]),
    *(IMAGES, IMAGES.transpose(0, 3, 1, 2), np.zeros((), "f4"), np.zeros((0, 2)), GRID.copy()),
    *(np.ma.array(GRID), GRID.astype(">f4"), None),
]


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_numpy(seed):
    assert_all_ways_agree("numpy", VALUES, seed)
