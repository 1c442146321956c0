import pytest

from reliability.channels import add_channel
from tests.receivers import WebhookReceiver


@pytest.fixture
def receiver(settings):
    settings.ALLOW_PRIVATE_URLS = True
    with WebhookReceiver() as running:
        yield running


@pytest.fixture
def channel(db, receiver):
    return add_channel(url=f"{receiver.url}/TOKEN")
