"""A real `manage.py serve`, on a port, data folder and database of its own."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psycopg

ROOT = Path(__file__).resolve().parent.parent
POSTGRES_URL = os.environ.get("DATABASE_URL", "")


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


class Server:
    """Use it as a context manager. `env` overrides the environment.

    With `beside` it shares that server's data, and with `copy_of` it starts from a copy of it.
    """

    def __init__(self, folder, *, beside=None, copy_of=None, env=None, command=(sys.executable, ROOT / "manage.py")):
        self.folder, self.command, self.port = Path(folder), list(command), free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / f"serve-{self.port}.log"
        self.process = self.database = None
        self.env = beside.env if beside else {**os.environ, "SELFMODEL_DATA_DIR": str(self.folder / "data")}
        if POSTGRES_URL and not beside and "DATABASE_URL" not in (env or {}):
            self.database = f"live_{uuid.uuid4().hex}"
            self._administer(f"CREATE DATABASE {self.database} TEMPLATE {copy_of.database if copy_of else 'template1'}")
            self.env["DATABASE_URL"] = urlsplit(POSTGRES_URL)._replace(path=f"/{self.database}").geturl()
        if copy_of:
            shutil.copytree(copy_of.folder / "data", self.folder / "data")
        self.env = {**self.env, "DJANGO_SETTINGS_MODULE": "selfmodel_site.settings", **(env or {})}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Compiling Django afresh triples the cost of each command.

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.kill()
        if self.database:
            self._administer(f"DROP DATABASE IF EXISTS {self.database} WITH (FORCE)")

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--port", str(self.port)],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self.is_up)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(30)
            self.process = None

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait(30)
            self.process = None
            wait_until(lambda: not self.listens())

    @contextmanager
    def frozen(self):
        os.killpg(self.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(self.process.pid, signal.SIGCONT)

    def manage(self, *arguments, check=True, given=None):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, input=given, env=self.env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def key(self, agent="atlas", read_only=False):
        return self.manage("create_key", "--agent", agent, *["--read-only"] * read_only).stdout.strip()

    @property
    def setup_link(self):
        return next(word for word in reversed(self.log.read_text().split()) if "/setup/" in word)

    def call(self, path, body=None, *, key=""):
        """GET, or with a body POST."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        return self.send(method, path, content, {"Authorization": f"Bearer {key}"})

    def send(self, method, path, content, headers):
        """An iterator of bytes is sent in chunks."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, content, headers)
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read().decode(errors="replace"))

    def workers(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self.call("/v1/health").status == 200
        return False

    @staticmethod
    def _administer(statement):
        with psycopg.connect(POSTGRES_URL, autocommit=True) as connection:
            connection.execute(statement)
