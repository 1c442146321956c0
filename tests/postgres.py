"""A throwaway PostgreSQL cluster. `python -m tests.postgres COMMAND...` runs a command with DATABASE_URL set to one."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.live import free_port

NOT_INSTALLED = "PostgreSQL is not installed: no pg_ctl on PATH or under /usr/lib/postgresql/*/bin"
MOST_TEST_PROCESSES = 8  # As in the Makefile.
OWNER = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.


def find_binaries():
    """The folder that holds the server's programs, or None."""
    if on_path := shutil.which("pg_ctl"):
        return Path(on_path).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    return max((each.parent for each in installed), key=lambda folder: float(folder.parent.name), default=None)


class Postgres:
    """Use it as a context manager. It listens on loopback only, and is as durable as a real one."""

    def __init__(self):
        self.binaries = find_binaries()
        if self.binaries is None:
            raise FileNotFoundError(NOT_INSTALLED)
        self.port, self.password = free_port(), secrets.token_hex(16)
        self.url = f"postgres://selfmodel:{self.password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="selfmodel-postgres-"))
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        try:
            self.stop("immediate")
        finally:
            shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start has to recover."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def _create(self):
        (self.folder / "password").write_text(self.password)
        if OWNER:
            shutil.chown(self.folder, **OWNER)
            shutil.chown(self.folder / "password", **OWNER)
        account = ["--username=selfmodel", "--pwfile=password", "--auth=scram-sha-256"]
        # --no-sync spares only the flush of the empty cluster. The server itself flushes as usual.
        self._run("initdb", *account, "--encoding=UTF8", "--locale=C", "--no-sync")

    def _run(self, program, *arguments):
        command = [self.binaries / program, f"--pgdata={self.folder / 'data'}", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **OWNER)
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}")


def main(command):
    if not command:
        return "Usage: python -m tests.postgres COMMAND..."
    if find_binaries() is None:
        return NOT_INSTALLED
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # So that the cluster is removed.
    with ExitStack() as stack:
        # The servers of two test processes could together use up one cluster's default 100 connections.
        urls = [stack.enter_context(Postgres()).url for _ in range(min(os.cpu_count(), MOST_TEST_PROCESSES))]
        return subprocess.call(command, env={**os.environ, "DATABASE_URL": urls[0], "TEST_CLUSTERS": " ".join(urls)})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
