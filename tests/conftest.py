import functools
import os
import sys
import tempfile

import pytest
import ways


def pytest_configure(config):
    """Give the run its own build cache. Workers inherit it, so each spec is compiled once."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="guardgen-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["GUARDGEN_CACHE_DIR"] = folder.name


@pytest.fixture(scope="session", params=ways.WAYS)
def build(request):
    """`build(text, **externs)` gives a spec's frames, ENTRIES and dispatch, in each way."""
    return functools.partial(ways.build, request.param)


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)
