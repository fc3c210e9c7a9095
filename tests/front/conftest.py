import pytest

import guardgen


@pytest.fixture
def host(monkeypatch):
    import torch  # which `make test` does without

    monkeypatch.setenv("CFLAGS", "-O0")  # most of the time would go to the optimiser
    torch._dynamo.reset()
    with guardgen.accelerate("torch") as host:
        yield host
    torch._dynamo.reset()
