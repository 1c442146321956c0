"""HTTP to the server within a time limit, and the ways in which a request can fail."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from selfmodel_client import __version__
from selfmodel_client.settings import Settings
from selfmodel_client.transport.shortcut import quick_post

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from selfmodel_client.transport.proxies import Proxy

TIME_LIMIT = 3.0
PAUSE_AFTER_TIMEOUT = 10.0
_HEALTH = "health?writes=false"


class ServerError(Exception):
    """A request failed. The error's text explains why in one line."""


class Unreachable(ServerError):
    """The server gives no answer for now, so the request may work later."""


class Crashed(Unreachable):
    """The server failed on this request. Other requests may still work."""


class TooMany(Unreachable):
    """The server takes no more reports from this agent for `seconds`."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class Misconfigured(ServerError):
    """The URL or key is wrong. A person has to fix it."""


class NotFound(Misconfigured):
    """The server knows no such host or gap, or else the URL is wrong."""


class BadKey(Misconfigured):
    """The key is absent, or the server does not know it."""


class BadCertificate(Misconfigured):
    """The server's certificate fails its check."""


class ReadOnly(Misconfigured):
    """The key is good, but may not write."""


class Refused(ServerError):
    """The server will never take this request."""


class Conflict(Refused):
    """The report's id is already in use for something else."""


def warn_on_stderr(message: str) -> None:
    from selfmodel_client.shared.text import one_line

    with suppress(BrokenPipeError):  # A hook may outlive its agent, and still has work to finish.
        print(f"selfmodel: {one_line(message)}", file=sys.stderr)


class Connection:
    def __init__(self, settings: Settings, warn: Callable[[str], None] = warn_on_stderr) -> None:
        self.settings = settings
        self.warn = warn
        self._server_time = ""  # This is the Date header of the last reply.
        self._retry_after = ""  # And this is its Retry-After.
        self.time_limit = TIME_LIMIT
        self._paused_until = 0.0

    def post(self, route: str, body: Mapping[str, object], *, expect: str) -> dict[str, Any]:
        return self._parse(self._request("POST", route, json.dumps(body).encode()), expect)

    def upload(self, route: str, query: Mapping[str, object], content: bytes, *, expect: str) -> dict[str, Any]:
        target = f"{route}?{urlencode(query, doseq=True, errors='replace')}"
        return self._parse(self._request("POST", target, content, "application/octet-stream"), expect)

    def get(self, route: str, query: Mapping[str, str], *, expect: str) -> dict[str, Any]:
        return self._parse(self._request("GET", f"{route}?{urlencode(query, errors='replace')}"), expect)

    def get_text(self, route: str, query: Mapping[str, str]) -> str:
        return self._request("GET", f"{route}?{urlencode(query, errors='replace')}").decode(errors="replace")

    def server_version(self) -> str:
        """Return the server's version. This request needs no key."""
        return str(self._parse(self._request("GET", _HEALTH), "version")["version"])

    def clock_error(self) -> float | None:
        """Return how many seconds this host's clock is ahead, by the reply that has just come, if that says."""
        from email.utils import parsedate_to_datetime

        try:
            return time.time() - parsedate_to_datetime(self._server_time).timestamp()
        except ValueError:
            return None

    def end_pause(self) -> None:
        """Let the next request try the server, even if a request has just timed out."""
        self._paused_until = 0.0

    def proxy(self) -> Proxy | None:
        variables = ("all_proxy", f"{self.settings.url.partition(':')[0].lower()}_proxy")
        if not any(name.lower() in variables for name in os.environ):
            return None
        from selfmodel_client.transport.proxies import proxy_for

        try:
            return proxy_for(urlsplit(self.settings.url))
        except ValueError as error:
            raise Misconfigured(f"Cannot use the proxy: {error}.") from None

    def check_url(self) -> None:
        if not self.settings.url:
            raise Misconfigured("SELFMODEL_URL is not set: give it the server's address.")
        with suppress(ValueError):
            url = urlsplit(self.settings.url)
            is_plain = "@" not in url.netloc and " " not in self.settings.url
            if url.scheme in ("http", "https") and url.hostname and url.port != 0 and is_plain:
                return
        raise Misconfigured("SELFMODEL_URL must look like http://host:port or https://host.")

    def _authorization(self) -> dict[str, str]:
        key = self.settings.key
        if not key:
            raise BadKey("SELFMODEL_KEY is not set: create a key on the server's settings page.")
        if not (key.isascii() and key.isprintable()):
            raise BadKey("SELFMODEL_KEY holds characters that no key has: copy it again.")
        return {"Authorization": f"Bearer {key}"}

    def _request(self, method: str, route: str, body: bytes | None = None, kind: str = "application/json") -> bytes:
        # After a timeout, requests fail at once for a while, so that a command waits for a hung server only once.
        if time.monotonic() < self._paused_until:
            raise self._timed_out()
        self.check_url()
        url, headers = self.settings.url, {} if route == _HEALTH else self._authorization()
        try:
            status, content = self._exchange(method, route, body, headers | {"Content-Type": kind})
        except TimeoutError:
            self._paused_until = time.monotonic() + PAUSE_AFTER_TIMEOUT
            raise self._timed_out() from None
        except (OSError, ValueError) as error:
            if reason := getattr(error, "verify_message", None):
                advice = "check SELFMODEL_URL, or set SSL_CERT_FILE to the certificate of its authority"
                raise BadCertificate(f"Cannot trust {url} ({reason}): {advice}.") from None
            if isinstance(error, ValueError):
                raise Misconfigured(f"Cannot use {url} ({error}): check SELFMODEL_URL.") from None
            reason = error.strerror or error
            raise Unreachable(
                f"Cannot reach {self._destination()} ({reason}): check the server and SELFMODEL_URL."
            ) from None
        if status != 200:
            raise self._failure(status, _json_object(content))
        return content

    def _over_http(self, method: str, route: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        from selfmodel_client.transport.request import send

        address = f"{self.settings.url}/v1/{route}"
        reply = send(method, address, body, headers, self.proxy(), self.time_limit)
        status, content, self._server_time, self._retry_after = reply
        return status, content

    def _exchange(self, method: str, route: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        """Make the request in a thread, because a socket's timeout covers neither the name lookup nor a slow reply."""
        headers["User-Agent"] = f"selfmodel-client/{__version__}"
        may_cut_short = route == "context" and "http.client" not in sys.modules and not self.proxy()
        results: list[tuple[int, bytes] | Exception] = []

        def exchange() -> None:
            try:
                quick = may_cut_short and quick_post(f"{self.settings.url}/v1/{route}", body, headers, self.time_limit)
                results.append((200, quick) if quick else self._over_http(method, route, body, headers))
            except Exception as error:
                results.append(error)
            finally:
                running.release()

        running = _thread.allocate_lock()  # Importing `threading` would add 2 ms to every prompt.
        running.acquire()
        _thread.start_new_thread(exchange, ())
        running.acquire(timeout=self.time_limit)
        result = results[0] if results else TimeoutError()
        if isinstance(result, Exception):
            raise result
        return result

    def _parse(self, content: bytes, expect: str) -> dict[str, Any]:
        # A sign-in page also answers 200, and must not pass for a receipt.
        reply = _json_object(content)
        if expect not in reply:
            raise self._not_selfmodel(200)
        return reply

    def _failure(self, status: int, reply: dict[str, Any]) -> ServerError:
        url, message = self.settings.url, str(reply.get("message", f"HTTP {status}"))
        if status >= 500 or status in (408, 429):
            why = f" {message}" if reply.get("error") in ("TooMany", "Unavailable") else ""
            text = f"{self._destination()} is not available (HTTP {status}).{why}"
            if status == 429:
                return TooMany(text, float(self._retry_after) if self._retry_after.isdecimal() else 0)
            return (Crashed if status == 500 else Unreachable)(text)
        if status == 401:
            return BadKey(f"{url} does not accept this key: check SELFMODEL_KEY.")
        if status == 413 or reply.get("error") in ("InvalidRequest", "Conflict"):
            details = [str(issue) for issue in reply.get("issues") or [] if str(issue) not in message]
            return (Conflict if status == 409 else Refused)(" ".join([message, *details]))
        if reply.get("error") == "Forbidden":
            return ReadOnly("SELFMODEL_KEY is read-only, and this needs a key that may write.")
        if reply.get("error") == "NotFound":
            return NotFound(f"{url} answered: {message}")
        return self._not_selfmodel(status)

    def _not_selfmodel(self, status: int) -> Misconfigured:
        return Misconfigured(
            f"{self._destination()} does not answer as Selfmodel (HTTP {status}): check SELFMODEL_URL."
        )

    def _timed_out(self) -> Unreachable:
        return Unreachable(f"{self._destination()} did not answer within {self.time_limit:g} seconds.")

    def _destination(self) -> str:
        proxy = self.proxy()
        return f"{self.settings.url} through {proxy.label}" if proxy else self.settings.url


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(content)
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}
