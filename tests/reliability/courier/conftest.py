import socket
from ipaddress import ip_address

import pytest


@pytest.fixture(autouse=True)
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
