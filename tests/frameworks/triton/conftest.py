import functools
import os
import tempfile

import pytest

_cache = tempfile.TemporaryDirectory(prefix="triton-tests-")
os.environ.setdefault("TRITON_CACHE_DIR", _cache.name)
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"  # 3.9 warns if it is not chosen

import triton_harness  # noqa: E402
from triton_recorder import Recorder  # noqa: E402


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture
def recorder():
    recorder = Recorder.installed()
    recorder.reset()
    return recorder


@pytest.fixture
def compare(recorder):
    """Runs `scenario(launch)` on stock Triton and then accelerated, and compares all it does."""
    return functools.partial(triton_harness.compare, recorder)
