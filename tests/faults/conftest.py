import pytest

from tests.live import Server


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, migrated):
    with Server(tmp_path_factory.mktemp("shared"), copy_of=migrated) as running:
        yield running


@pytest.fixture(scope="module")
def key(shared_server):
    return shared_server.key()
