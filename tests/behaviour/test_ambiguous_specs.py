"""Checks that would silently mean something else are refused, with their line."""

import pytest
from tables import one

import guardgen


@pytest.mark.parametrize(
    "checks",
    [
        "equal: 1",
        "equals: 2**31",
        "in: [(1, 2), (3, 4)]",
        "in: [int, float]",
        "equals: {1, 2}",
        "is: 1000",
        "type: Missing",
        "numpy: {shape: [typo]}",
        "numpy: {shape: [None]}",
        "{len: 1, len: 2}",
    ],
)
def test_refused_with_its_line(checks):
    with pytest.raises(guardgen.SpecError, match=r":7:\d+"):
        guardgen.loads(one(checks))
