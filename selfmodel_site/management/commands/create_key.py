from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from inventory.agents import ensure_agent
from selfmodel_common.errors import Refusal
from selfmodel_site.accounts import issue_key
from selfmodel_site.migrating import migrate


class Command(BaseCommand):
    help = "Print a new API key, creating the agent if it is new."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", required=True)
        parser.add_argument("--name", default="", help="what the key is for; samples show it as their reporter")
        parser.add_argument("--read-only", action="store_true")

    def handle(self, *, agent: str, name: str, read_only: bool, **options: Any) -> None:
        migrate()
        try:
            self.stdout.write(issue_key(agent=ensure_agent(name=agent), name=name, read_only=read_only))
        except Refusal as refusal:
            raise CommandError(refusal.message) from refusal
