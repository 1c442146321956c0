"""Callers that are slow, or odd, against `serve` with no proxy before it."""

import http.client
import json
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from selfmodel_site.server import plotly
from selfmodel_site.server.connections import MAX_HEAD, PATIENCE
from tests.faults.load import BATCH, OUTCOME, linux_only, outcome
from tests.live import wait_until

_SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("admin"), "django.contrib.auth.backends.ModelBackend")
print(client.session.session_key)
"""
_ESTABLISHED = 1


def head(method, path, *lines):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *lines, "", ""]).encode()


def connect(server, sent=b""):
    caller = socket.socket()
    caller.settimeout(60)
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    caller.connect(("127.0.0.1", server.port))
    caller.sendall(sent)
    return caller


def reply_to(caller):
    reply = http.client.HTTPResponse(caller)
    reply.begin()
    return reply


def held_by_server(server, callers):
    """By the server's end, since a caller with unread bytes has not yet heard that it was cut off."""
    with open("/proc/net/tcp") as table:  # noqa: PTH123
        rows = [line.replace(":", " ").split() for line in list(table)[1:]]
    held = {int(row[4], 16) for row in rows if (int(row[2], 16), int(row[5], 16)) == (server.port, _ESTABLISHED)}
    return [caller for caller in callers if caller.getsockname()[1] in held]


@pytest.mark.slow
@linux_only
def test_those_who_stall_hold_up_nobody_and_are_cut_off(shared_server, key):
    server, authorized = shared_server, f"Authorization: Bearer {key}"
    for _ in range(4):
        assert server.call(BATCH, {"outcomes": [outcome("", note="long " * 500)] * 1000}, key=key).status == 200
    cookie = "Cookie: selfmodel_session=" + server.manage("shell", "--no-imports", "-c", _SIGN_IN).stdout.strip()
    senders = [
        b"",
        b"POST /v1/self-mo",
        head("POST", OUTCOME, "Content-Length: 100") + b"{",
        head("POST", OUTCOME, authorized, "Transfer-Encoding: chunked") + b"1\r\n{\r\n",
        head("POST", "/import/", "Content-Length: 9000000") + bytes(100_000),
    ]
    downloads = [*[head("GET", f"/{plotly.PATH}")] * 4, head("GET", "/agents/1/samples.csv", cookie)]
    body = json.dumps(outcome("")).encode().ljust(2000 * (PATIENCE + 3))
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(server, sent)) for sent in [*senders, *downloads] * 20]
        trickle = stack.enter_context(connect(server, head("POST", OUTCOME, "Content-Length: 1000")))

        assert server.call("/v1/health").status == server.call(OUTCOME, outcome(""), key=key).status == 200
        assert server.send("GET", "/accounts/login/", None, {}).status == 200
        assert held_by_server(server, stalled) == stalled

        steady = stack.enter_context(connect(server, head("POST", OUTCOME, authorized, f"Content-Length: {len(body)}")))
        for start in range(0, len(body), 2000):
            time.sleep(1)
            steady.sendall(body[start : start + 2000])
            with suppress(ConnectionError):
                trickle.sendall(b" ")

        assert reply_to(steady).status == 200
        wait_until(lambda: not held_by_server(server, [*stalled, trickle]))
        resumed = stalled[-1]
        resumed.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024**2)
        download = reply_to(resumed)
        assert download.status == 200
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            download.read()
    assert "Traceback" not in server.log.read_text()


def test_half_a_body_is_not_taken_for_the_whole(shared_server, key):
    body = b"domain,success\nhalved,1\n"
    lines = f"Authorization: Bearer {key}", f"Content-Length: {2 * len(body)}"
    with connect(shared_server, head("POST", "/v1/imports", *lines) + body) as caller:
        caller.shutdown(socket.SHUT_WR)
        assert caller.recv(1) == b""

    assert shared_server.call("/v1/imports/1", key=key).status == 404


def test_a_caller_that_offers_http_2_is_heard(shared_server, key):
    """Java's client does, unless told not to."""
    offer = {"Authorization": f"Bearer {key}", "Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}

    assert shared_server.send("POST", OUTCOME, json.dumps(outcome("")), offer).status == 200


def test_an_address_may_hold_unescaped_letters(shared_server, key):
    """curl sends a query as it was typed."""
    shared_server.call(OUTCOME, outcome("", domain="café"), key=key)
    request = head("GET", "/v1/self-model/samples?domain=café", f"Authorization: Bearer {key}")
    with connect(shared_server, request) as caller:
        assert [item["domain"] for item in json.load(reply_to(caller))["items"]] == ["café"]


def test_headers_without_end_are_refused(shared_server):
    with connect(shared_server, b"GET /v1/health HTTP/1.1\r\nLong: ".ljust(MAX_HEAD + 1, b"x")) as caller:
        assert reply_to(caller).status == 400


def test_a_body_that_is_too_large_is_not_asked_for(shared_server):
    with connect(shared_server, head("POST", OUTCOME, "Expect: 100-continue", "Content-Length: 9000000")) as caller:
        assert caller.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("parameters", ["charset*=unknown''%41", "a*=1; a*0=2"])
def test_a_content_type_that_cannot_be_read_is_ignored(shared_server, key, parameters):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": f"application/json; {parameters}"}

    assert shared_server.send("POST", OUTCOME, json.dumps(outcome("")), headers).status == 200
