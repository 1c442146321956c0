import pytest

from tests.live import Server


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server") as running:
        yield running
