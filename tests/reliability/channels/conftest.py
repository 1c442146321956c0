import socket
from ipaddress import ip_address

import pytest

from reliability.channels.managing import add_channel
from tests.receivers import WebhookReceiver


@pytest.fixture
def receiver(settings):
    settings.ALLOW_PRIVATE_URLS = True
    with WebhookReceiver() as running:
        yield running


@pytest.fixture
def channel(db, receiver):
    return add_channel(url=f"{receiver.url}/TOKEN")


@pytest.fixture
def names(monkeypatch):
    """All the names that this process can resolve, each with its addresses."""
    known = {}

    def resolve(host, port, *args, **kwargs):
        try:
            found = known.get(host) or [str(ip_address(host))]
        except ValueError:
            raise socket.gaierror from None
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, port)) for each in found]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return known
