import os
import signal
import subprocess
import sys
import tempfile
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.urls import reverse

from inventory.models import Agent
from selfmodel_site.accounts.people import add_demo_admin
from selfmodel_site.management.commands import serve
from selfmodel_site.management.demo_data import fill
from selfmodel_site.migrating import migrate


class Command(serve.Command):
    help = "Run the server on a throwaway data folder, filled with made-up data."

    def handle(self, **options: Any) -> None:
        if not settings.DEMO:
            sys.exit(_run_again_on_throwaway_data())
        migrate()
        if Agent.objects.exists() or User.objects.exists():
            raise CommandError("This database holds data. Unset SELFMODEL_DEMO to get a throwaway one.")
        fill()
        super().handle(**options)

    def invite(self, url: str) -> None:
        self.stdout.write(f"This link signs you in:\n\n    {url}{reverse('setup')}?token={add_demo_admin()}\n")


def _run_again_on_throwaway_data() -> int:
    """Run this command again in a new process, since Django's settings have already chosen the database."""
    with tempfile.TemporaryDirectory(prefix="selfmodel-demo-") as folder:
        own = {"SELFMODEL_DEMO": "1", "SELFMODEL_DATA_DIR": folder, "DATABASE_URL": "", "SELFMODEL_PUBLIC_URL": ""}
        server = subprocess.Popen([sys.executable, *sys.argv], env={**os.environ, **own})
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: server.terminate())
        return server.wait()
