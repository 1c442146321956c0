import pytest

from tests.live import Server
from tests.postgres import NOT_INSTALLED, Postgres, find_binaries


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server") as running:
        yield running


@pytest.fixture
def postgres():
    """A cluster of the test's own, which it may stop."""
    if find_binaries() is None:
        pytest.skip(NOT_INSTALLED)
    with Postgres() as cluster:
        yield cluster
