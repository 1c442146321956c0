"""One HTTP request, directly or through a proxy."""

import http.client
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from selfmodel_client.transport.proxies import Proxy


def send(
    method: str, address: str, body: bytes | None, headers: dict[str, str], proxy: "Proxy | None", time_limit: float
) -> tuple[int, bytes, str, str]:
    """Return the reply's status, body, Date and Retry-After. A reply that is not HTTP raises OSError."""
    url = urlsplit(address)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    host, port, target = url.hostname or "", url.port or kind.default_port, url._replace(scheme="", netloc="").geturl()
    try:
        with closing(kind(*((proxy.host, proxy.port) if proxy else (host, port)), timeout=time_limit)) as link:
            if proxy and url.scheme == "http":
                target, headers = address, headers | proxy.headers
            elif proxy:
                link.set_tunnel(host, port, {"Host": f"{host}:{port}", **proxy.headers})
            link.connect()
            # The server uses this header to correct for a wrong clock on this host.
            link.request(method, target, body, headers | {"Selfmodel-Sent-At": datetime.now(UTC).isoformat()})
            response = link.getresponse()
            return (
                response.status,
                response.read(),
                response.getheader("Date", ""),
                response.getheader("Retry-After", ""),
            )
    except http.client.HTTPException as error:
        raise (error if isinstance(error, OSError) else OSError(type(error).__name__)) from None
