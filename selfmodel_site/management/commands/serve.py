import os
import socket
import sys
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection, connections
from django.urls import reverse

from selfmodel_site.accounts.people import has_admin, issue_setup_token
from selfmodel_site.migrating import migrate
from selfmodel_site.server.workers import run_workers


class Command(BaseCommand):
    help = "Migrate, then run the production server."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=2)

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1 or not 0 < port < 65536:
            raise CommandError("--workers must be at least 1, and --port from 1 to 65535.")
        # Only test the port for now. During the migration, callers should be refused and not kept waiting.
        _listen(host, port).close()
        migrate()
        listeners = _listeners(host, port, workers)
        # A forked worker inherits these settings, and a spawned worker reads the environment.
        settings.SITE_URL = os.environ["SELFMODEL_SERVED_AT"] = settings.PUBLIC_URL or _local_url(listeners[0])
        self.announce(settings.SITE_URL)
        connections.close_all()
        run_workers(listeners)

    def announce(self, url: str) -> None:
        place = settings.DATA_DIR if connection.vendor == "sqlite" else "PostgreSQL"
        self.stdout.write(f"Selfmodel is at {url}{reverse('overview')} (data in {place})")
        self.invite(url)
        self.stdout.flush()

    def invite(self, url: str) -> None:
        if not has_admin():
            link = f"{url}{reverse('setup')}?token={issue_setup_token()}"
            self.stdout.write(f"Create the first admin with this one-time link:\n\n    {link}\n")


def _listeners(host: str, port: int, workers: int) -> list[socket.socket]:
    """Return a socket per worker, so that Linux spreads connections. With one socket, one worker may take them all."""
    alone = _listen(host, port)  # Unlike a shared socket, this one fails if another server has the port.
    if sys.platform != "linux":
        return [alone] * workers
    alone.close()
    return [_listen(host, port, shared=True) for _ in range(workers)]


def _listen(host: str, port: int, *, shared: bool = False) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        return socket.create_server(
            (str(address[0]), port), family=family, reuse_port=shared, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error


def _local_url(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
