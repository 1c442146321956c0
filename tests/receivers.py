"""A real webhook receiver and a real mail server, on loopback. Use each as a context manager."""

import email
import email.policy
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from tests.live import free_port

ALLOW_LOOPBACK = {"SELFMODEL_ALLOW_PRIVATE_URLS": "1"}


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int

    def json(self):
        return json.loads(self.body)


class WebhookReceiver:
    """Set `status`, `location` and `retry_after` to change its answer. While `dripping`, that never ends."""

    def __init__(self, status=204, *, location="", dripping=False):
        self.status, self.location, self.dripping = status, location, dripping
        self.port, self.requests, self.retry_after = free_port(), [], ""
        self.url = f"http://127.0.0.1:{self.port}/hook"

    def __enter__(self):
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.receiver = self
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def ids(self):
        return [each.headers["webhook-id"] for each in self.requests]

    def messages(self, secret):
        """The payloads that it accepted. Raises if one is not signed with this secret."""
        return [Webhook(secret).verify(each.body, each.headers) for each in self.requests if each.status < 300]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        status, body = receiver.status, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        receiver.requests.append(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body, status))
        with suppress(OSError):
            self.send_response(status)
            if receiver.location:
                self.send_header("Location", receiver.location)
            if receiver.retry_after:
                self.send_header("Retry-After", receiver.retry_after)
            if receiver.dripping:
                self.flush_headers()
                self.wfile.write(b"Drip: ")
                while receiver.dripping and not receiver._closing.wait(0.05):
                    self.wfile.write(b".")
                self.wfile.write(b"\r\n")
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


class MailServer:
    """`messages` are `EmailMessage`s. It refuses any recipient whose name is `nobody`, and puts off those in `busy`."""

    def __init__(self, **options):
        self.port, self.messages, self.busy = free_port(), [], set()
        self.url = f"mailto://127.0.0.1:{self.port}?from=selfmodel@example.com&to=team@example.com"
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="mail", **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        if address in self.busy:
            return "451 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
