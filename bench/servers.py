"""The two servers under test, each on loopback with a folder of its own."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psycopg

from bench.load import Target, Unavailable, seconds_for
from tests.live import Server, free_port

_LEAN_MLFLOW = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
_CSRF_TOKEN = "x" * 32
_SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("bench"), "django.contrib.auth.backends.ModelBackend")
print(client.session.session_key)
"""
_UNTIL_ASSESSED = """
import time
from reliability.diagnosis.assessments import waiting_domains
while waiting_domains().exists():
    time.sleep(1)
"""
# By commands, which are the same in every release.
_ADD_AGENTS = """
import io
from django.core.management import call_command
for name in {names}:
    call_command("create_key", "--agent", name)
    call_command("configure_agent", name, "--trials", "auto", stdout=io.StringIO())
"""


class Process:
    """A server and its children."""

    def __init__(self, command: list[str], env: dict[str, str], folder: Path, port: int, health: str) -> None:
        self.command, self.env, self.folder, self.port, self.health = command, env, folder, port, health

    def __enter__(self) -> "Process":
        self._start()
        return self

    def __exit__(self, *error: object) -> None:
        os.killpg(self.running.pid, signal.SIGKILL)
        self.running.wait()
        time.sleep(0.5)  # For the children to let go of the port.

    def restart_seconds(self) -> float:
        self.__exit__()
        return seconds_for(self._start)

    def memory_mb(self) -> float:
        """Proportional set size, which counts a shared page once."""
        total = 0
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getpgid(int(folder.name)) == self.running.pid:
                    total += int((folder / "smaps_rollup").read_text().partition("Pss:")[2].split()[0])
        return total / 1024

    def _start(self) -> None:
        log = self.folder / "server.log"
        with log.open("a") as output:
            self.running = subprocess.Popen(
                self.command, env=self.env, cwd=self.folder, stdout=output, stderr=output, start_new_session=True
            )
        while self.running.poll() is None:
            with suppress(OSError, Unavailable):  # llama.cpp answers 503 while it loads its model.
                Target(self.port, {}).fetch(self.health)
                return
            time.sleep(0.02)
        raise RuntimeError(f"{self.command[0]} did not start: {log.read_text()}")


@dataclass
class Selfmodel:
    process: Process
    site: Server
    agent: Target
    person: Target

    def wait_until_assessed(self) -> None:
        self.site.manage("shell", "--no-imports", "-c", _UNTIL_ASSESSED)

    def new_agent(self, name: str) -> Target:
        return _with_key(self.site, self.site.key(name))

    def new_agents_on_trial(self, count: int) -> list[Target]:
        names = [uuid4().hex for _ in range(count)]
        keys = self.site.manage("shell", "--no-imports", "-c", _ADD_AGENTS.format(names=names)).stdout.split()
        return [_with_key(self.site, key) for key in keys]

    def import_file(self, file: Path) -> tuple[float, float]:
        """Seconds, and peak memory in MB."""
        command = [*self.site.command, "import_outcomes", str(file), "--agent", "bench"]
        began = time.perf_counter()
        log = self.site.folder / "import.log"
        with (
            log.open("w") as output,
            subprocess.Popen(command, env=self.process.env, stdout=output, stderr=output) as importer,
        ):
            _, status, usage = os.wait4(importer.pid, 0)
        if status:
            raise RuntimeError(f"Importing {file} failed: {log.read_text()}")
        return time.perf_counter() - began, usage.ru_maxrss / 1024


@contextmanager
def selfmodel(scratch: Path, postgres_url: str, **server_options: object) -> Iterator[Selfmodel]:
    """As shipped: `serve` with no options, keys on and every commit flushed."""
    name = f"bench_{uuid4().hex}"
    if postgres_url:
        with psycopg.connect(postgres_url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
    env = {"DATABASE_URL": postgres_url and f"{postgres_url.rpartition('/')[0]}/{name}"}
    site = Server(scratch / name, env=env, **server_options)
    agent = _with_key(site, site.key("bench"))
    session = site.manage("shell", "--no-imports", "-c", _SIGN_IN).stdout.strip()
    cookies = f"selfmodel_session={session}; csrftoken={_CSRF_TOKEN}"
    person = Target(site.port, {"Cookie": cookies, "X-CSRFToken": _CSRF_TOKEN})
    command = [*site.command, "serve", "--port", str(site.port)]
    with Process(command, site.env, site.folder, site.port, "/v1/health") as process:
        yield Selfmodel(process, site, agent, person)


def _with_key(site: Server, key: str) -> Target:
    return Target(site.port, {"Authorization": f"Bearer {key}"})


@dataclass
class Mlflow:
    process: Process
    api: Target

    def new_run(self) -> str:
        reply = json.loads(self.api.fetch("/api/2.0/mlflow/runs/create", {"experiment_id": "0"}))
        return str(reply["run"]["info"]["run_id"])


@contextmanager
def mlflow(scratch: Path, program: Path) -> Iterator[Mlflow]:
    """In its leanest form, on SQLite."""
    port, folder = free_port(), scratch / f"mlflow_{uuid4().hex}"
    folder.mkdir()
    options = f"server --backend-store-uri sqlite:///mlflow.db --host 127.0.0.1 --port {port} --workers 1"
    env = {**os.environ, **_LEAN_MLFLOW}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    with Process([str(program), *options.split()], env, folder, port, "/health") as process:
        yield Mlflow(process, Target(port, {}))
