"""Keeping messages away from private addresses, and from wherever a redirect points."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from requests import RequestException, Response
from requests.adapters import HTTPAdapter

from reliability.channels.errors import Undelivered, for_status

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_IPV6 = ip_network("2000::/3")
_AZURE_PLATFORM = ip_address("168.63.129.16")  # This address looks public, but leads to an Azure machine's host.


def is_public(literal: str) -> bool:
    address = ip_address(literal)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        return is_public(str(inner)) if inner else address in _GLOBAL_IPV6 and address.is_global
    return address.is_global and not address.is_multicast and address != _AZURE_PLATFORM


def public_only(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `getaddrinfo` to refuse a name with any private address, so callers connect only to checked addresses."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        found = resolve(*args, **kwargs)
        if not all(is_public(address[0]) for *_, address in found):
            raise Undelivered("That is a private address. To allow those, set SELFMODEL_ALLOW_PRIVATE_URLS=1.")
        return found

    return checked


def check(host: str) -> None:
    """Raise Undelivered if the host has a private address."""
    with suppress(socket.gaierror):  # The name may exist later, and each try checks again.
        public_only(socket.getaddrinfo)(host.strip("[]"), None)


def install(service: str, *, allow_private: bool) -> None:
    """Guard every connection of this process, which covers each of Apprise's services whatever its options."""
    os.environ["NETRC"] = os.devnull  # Requests would add the passwords in ~/.netrc.
    HTTPAdapter.send = _successful_only(HTTPAdapter.send, service)  # type: ignore[method-assign]
    if not allow_private:
        os.environ["no_proxy"] = "*"  # A proxy would look the name up for itself, unchecked.
        socket.getaddrinfo = public_only(socket.getaddrinfo)


def _successful_only(send: Callable[..., Response], service: str) -> Callable[..., Response]:
    def checked(*args: Any, **kwargs: Any) -> Response:
        response = send(*args, **kwargs)
        if response.status_code >= HTTPStatus.MULTIPLE_CHOICES:
            raise RequestException from for_status(
                response.status_code, service, response.headers.get("Retry-After", "")
            )
        return response

    return checked
