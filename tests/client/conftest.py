import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, count

import pytest

from tests.client.cast import Agent, Clock, Machine
from tests.live import Server

KEYS_AT_ONCE = 100


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, migrated):
    with Server(tmp_path_factory.mktemp("server"), copy_of=migrated) as running:
        yield running


@pytest.fixture(scope="session")
def fresh_keys(shared_server):
    """Endless, and made in bulk, since starting Django for each test would take longer than the tests."""

    def make(first):
        script = (
            "from django.core.management import call_command\n"
            f"for n in range({first}, {first + KEYS_AT_ONCE}): call_command('create_key', '--agent', f'agent-{{n}}')"
        )
        return shared_server.manage("shell", "-v0", "-c", script).stdout.split()

    return chain.from_iterable(map(make, count(step=KEYS_AT_ONCE)))


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch, capsys):
    """A home, a working folder and a PATH of its own, and a server address at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield Machine(tmp_path, monkeypatch, capsys, f"http://127.0.0.1:{reserved.getsockname()[1]}")


@pytest.fixture
def agent(shared_server, fresh_keys, machine):
    """Connects the machine to a real server, as an agent with no history."""
    return Agent(shared_server, next(fresh_keys), machine)


@pytest.fixture
def clock(monkeypatch, tmp_path):
    return Clock(monkeypatch, tmp_path / "boot_id")


class FaultyHandler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(json.loads(body) if body else None)
        if reply := self.server.reply(self.server.requests[-1]):
            self.send_response(reply[0])
            for name, value in dict(*reply[2:]).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply[1].encode())
        else:
            self.server.released.wait(30)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def faulty(machine):
    """Stands where the server should be. Set `reply` to give (status, body[, headers]), or None to hang."""
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyHandler) as fake:
        fake.requests, fake.released = [], threading.Event()
        machine.setenv("SELFMODEL_URL", f"http://127.0.0.1:{fake.server_port}")
        threading.Thread(target=fake.serve_forever, args=(0.01,), daemon=True).start()
        yield fake
        fake.released.set()
        fake.shutdown()
