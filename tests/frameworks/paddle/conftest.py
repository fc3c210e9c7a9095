import gc

import pytest
from paddle_harness import CACHE

import guardgen


@pytest.fixture(scope="session", autouse=True)
def quick_collections():
    """SOT collects garbage after each translation. This spares it Paddle's own objects."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def host(monkeypatch):
    """An audited host, which must replace every entry."""
    monkeypatch.setenv("MIN_GRAPH_SIZE", "0")
    monkeypatch.setenv("CFLAGS", "-O0")  # or compiling would take most of the time
    CACHE.clear()
    with guardgen.accelerate("paddle", audit=True) as host:
        yield host
        host.wait()
        report = host.report()
        assert report.replaced > 0 and (report.kept, report.building) == (0, 0), report
