"""A throwaway PgBouncer in transaction mode, before the PostgreSQL that the tests run on."""

import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.live import free_port, wait_until
from tests.postgres import OWNER

POOL_SIZE = 2

_CONFIGURATION = """
[databases]
* = host={database.hostname} port={database_port}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = {pool_size}
; So that a client's next transaction gets another connection, even when all is quiet.
min_pool_size = {pool_size}
server_round_robin = 1
"""


@contextmanager
def pgbouncer(url):
    """Gives the URL that reaches the same database through it."""
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if program is None:
        pytest.skip("PgBouncer is not installed: put it on PATH")
    database, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory(prefix="selfmodel-pgbouncer-") as name:
        folder = Path(name)
        (folder / "users").write_text(f'"{database.username}" "{database.password}"\n')
        (folder / "pgbouncer.ini").write_text(
            _CONFIGURATION.format(
                database=database, database_port=database.port or 5432, port=port, pool_size=POOL_SIZE
            )
        )
        if OWNER:
            for path in (folder, *folder.iterdir()):
                shutil.chown(path, **OWNER)
        with subprocess.Popen([program, "pgbouncer.ini"], cwd=folder, **OWNER) as running:
            try:
                wait_until(lambda: _listens(running, port))
                yield database._replace(netloc=f"{database.username}:{database.password}@127.0.0.1:{port}").geturl()
            finally:
                running.kill()


def _listens(running, port):
    assert running.poll() is None, "PgBouncer did not start"
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
