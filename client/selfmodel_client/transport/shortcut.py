"""Fetching the block without `http.client`, whose imports would take a quarter of the time that a prompt waits."""

import socket
from urllib.parse import urlsplit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def quick_post(address: str, body: bytes | None, headers: dict[str, str], time_limit: float) -> bytes:
    """Return the body of a plain 200, or b"" for anything else, which the caller must then ask for again."""
    url = urlsplit(address)
    if url.scheme != "http" or body is None or not (address.isascii() and address.isprintable()):
        return b""
    fields = {"Host": url.netloc, "Connection": "close", "Content-Length": len(body), **headers}
    lines = [f"POST {url.path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    server: Any = (url.hostname or "").encode(), url.port or 80  # A name that is text would load the IDNA tables.
    with socket.create_connection(server, time_limit) as link, link.makefile("rb") as reply:
        link.sendall("\r\n".join(lines).encode() + body)
        if not reply.readline().startswith(b"HTTP/1.1 200 "):
            return b""
        head = dict(line.lower().partition(b":")[::2] for line in iter(lambda: reply.readline().strip(), b""))
        return reply.read(int(length)) if (length := head.get(b"content-length", b"").strip()).isdigit() else b""
