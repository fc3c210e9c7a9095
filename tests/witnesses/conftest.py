import pytest
from instruments import Instrumented
from worlds import PLAIN


@pytest.fixture(scope="session")
def instrumented():
    return Instrumented(PLAIN.sources)
