import gc
import os
import socket
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection, connections
from django.urls import reverse
from django.utils.module_loading import import_string
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from selfmodel_site.accounts import has_admin, issue_setup_token
from selfmodel_site.migrating import migrate
from selfmodel_site.server import start_worker

THREADS_PER_WORKER = 4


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
        address = _free_address(host, port)
        migrate()
        # A worker that is forked has these settings, and one that is spawned reads the environment.
        settings.SITE_URL = os.environ["SELFMODEL_SERVED_AT"] = settings.PUBLIC_URL or _local_url(address, port)
        self.announce(settings.SITE_URL)
        connections.close_all()
        # Loaded before the workers fork, and hidden from the collector, so that they share its memory.
        import_string(settings.WSGI_APPLICATION)
        gc.freeze()
        Granian(
            "selfmodel_site.wsgi:application",
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            websockets=False,
            address=address,
            port=port,
            workers=workers,
            blocking_threads=THREADS_PER_WORKER,
            blocking_threads_idle_timeout=600,
            backpressure=1024,  # It counts idle keep-alive connections too.
            respawn_failed_workers=True,
            workers_kill_timeout=10,
            log_level=LogLevels.error,
        ).serve(target_loader=start_worker, wrap_loader=False)

    def announce(self, url: str) -> None:
        place = settings.DATA_DIR if connection.vendor == "sqlite" else "PostgreSQL"
        self.stdout.write(f"Selfmodel is at {url}{reverse('overview')} (data in {place})")
        self.invite(url)
        self.stdout.flush()

    def invite(self, url: str) -> None:
        if not has_admin():
            link = f"{url}{reverse('setup')}?token={issue_setup_token()}"
            self.stdout.write(f"Create the first admin with this one-time link:\n\n    {link}\n")


def _free_address(host: str, port: int) -> str:
    """Granian shares a port with any other Granian on it, which would split requests between two sites."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server((str(address[0]), port), family=family).close()
    except OSError as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error
    return str(address[0])


def _local_url(address: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
