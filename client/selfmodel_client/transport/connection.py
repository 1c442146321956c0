"""HTTP to the server, within a time limit, with every failure sorted by what to do about it."""

from __future__ import annotations

import http.client
import json
import sys
import threading
import time
from urllib.parse import urlencode, urlsplit

from selfmodel_client import __version__
from selfmodel_client.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

TIME_LIMIT = 3.0
REST_AFTER_TIMEOUT = 10.0


class ServerError(Exception):
    """Its text is a one-line explanation."""


class Unreachable(ServerError):
    """No answer for now. Try later."""


class Crashed(Unreachable):
    """The server failed on this request. Others may still work."""


class Misconfigured(ServerError):
    """The URL or key is wrong. A person has to fix it."""


class NotFound(Misconfigured):
    """The server knows no such host or gap, unless it is the URL that is wrong."""


class ReadOnly(Misconfigured):
    """The key is good, but may not write."""


class Refused(ServerError):
    """The server will never take this request."""


def warn_on_stderr(message: str) -> None:
    from selfmodel_client.text import one_line

    print(f"selfmodel: {one_line(message)}", file=sys.stderr)


class Connection:
    def __init__(self, settings: Settings, warn: Callable[[str], None] = warn_on_stderr) -> None:
        self.settings = settings
        self.warn = warn
        self._resting_until = 0.0

    def post(self, route: str, body: Mapping[str, object], *, expect: str) -> dict[str, Any]:
        return self._parse(self._request("POST", route, json.dumps(body).encode()), expect)

    def get(self, route: str, query: Mapping[str, str], *, expect: str) -> dict[str, Any]:
        return self._parse(self._request("GET", f"{route}?{urlencode(query, errors='replace')}"), expect)

    def get_text(self, route: str, query: Mapping[str, str]) -> str:
        return self._request("GET", f"{route}?{urlencode(query, errors='replace')}").decode(errors="replace")

    def wake(self) -> None:
        """Try the server again now, even if it has just timed out."""
        self._resting_until = 0.0

    def _request(self, method: str, route: str, body: bytes | None = None) -> bytes:
        # A server that hangs costs one time limit, not one for each request of a command.
        if time.monotonic() < self._resting_until:
            raise self._timed_out()
        try:
            status, content = self._exchange(self._open(), method, route, body)
        except TimeoutError:
            self._resting_until = time.monotonic() + REST_AFTER_TIMEOUT
            raise self._timed_out() from None
        except ValueError as error:  # A certificate that fails its check is one too.
            raise Misconfigured(f"Cannot use {self.settings.url} ({error}): check SELFMODEL_URL.") from None
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise Unreachable(
                f"Cannot reach {self.settings.url} ({reason}): check the server and SELFMODEL_URL."
            ) from None
        if status != 200:
            raise self._failure(status, _json_object(content))
        return content

    def _open(self) -> http.client.HTTPConnection:
        url, key = urlsplit(self.settings.url), self.settings.key
        if not self.settings.url:
            raise Misconfigured("SELFMODEL_URL is not set: give it the server's address.")
        if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc or " " in self.settings.url:
            raise Misconfigured("SELFMODEL_URL must look like http://host:port or https://host.")
        if not key:
            raise Misconfigured("SELFMODEL_KEY is not set: create a key on the server's settings page.")
        if not (key.isascii() and key.isprintable()):
            raise Misconfigured("SELFMODEL_KEY holds characters that no key has: copy it again.")
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        return kind(url.hostname, url.port or kind.default_port, timeout=TIME_LIMIT)

    def _exchange(
        self, link: http.client.HTTPConnection, method: str, route: str, body: bytes | None
    ) -> tuple[int, bytes]:
        """Runs in a thread, because a socket's timeout covers neither the name lookup nor a reply that trickles."""
        headers = {
            "Authorization": f"Bearer {self.settings.key}",
            "Content-Type": "application/json",
            "User-Agent": f"selfmodel-client/{__version__}",
        }
        results: list[tuple[int, bytes] | Exception] = []

        def exchange() -> None:
            try:
                link.request(method, f"{urlsplit(self.settings.url).path}/v1/{route}", body, headers)
                response = link.getresponse()
                results.append((response.status, response.read()))
            except Exception as error:
                results.append(error)
            finally:
                link.close()

        thread = threading.Thread(target=exchange, daemon=True)
        thread.start()
        thread.join(TIME_LIMIT)
        result = results[0] if results else TimeoutError()
        if isinstance(result, Exception):
            raise result
        return result

    def _parse(self, content: bytes, expect: str) -> dict[str, Any]:
        # A sign-in page also answers 200, and must not pass for a receipt.
        reply = _json_object(content)
        if expect not in reply:
            raise self._stranger(200)
        return reply

    def _failure(self, status: int, reply: dict[str, Any]) -> ServerError:
        url, message = self.settings.url, str(reply.get("message", f"HTTP {status}"))
        if status >= 500 or status in (408, 429):
            return (Crashed if status == 500 else Unreachable)(f"{url} is not available (HTTP {status}).")
        if status == 401:
            return Misconfigured(f"{url} does not accept this key: check SELFMODEL_KEY.")
        if status == 413 or reply.get("error") in ("InvalidRequest", "Conflict"):
            details = [str(issue) for issue in reply.get("issues") or [] if str(issue) not in message]
            return Refused(" ".join([message, *details]))
        if reply.get("error") == "Forbidden":
            return ReadOnly("SELFMODEL_KEY is read-only, and this needs a key that may write.")
        if reply.get("error") == "NotFound":
            return NotFound(f"{url} answered: {message}")
        return self._stranger(status)

    def _stranger(self, status: int) -> Misconfigured:
        return Misconfigured(f"{self.settings.url} does not answer as Selfmodel (HTTP {status}): check SELFMODEL_URL.")

    def _timed_out(self) -> Unreachable:
        return Unreachable(f"{self.settings.url} did not answer within {TIME_LIMIT:g} seconds.")


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(content)
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}
