from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from inventory.agents.registry import ensure_agent
from selfmodel_common.errors import Refusal
from selfmodel_site.accounts.keys import issue_key
from selfmodel_site.migrating import migrate


class Command(BaseCommand):
    help = "Print a new API key, creating the agent if it is new."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        owner = parser.add_mutually_exclusive_group(required=True)
        owner.add_argument("--agent")
        owner.add_argument("--team", action="store_true", help="a read-only key for every agent")
        parser.add_argument("--name", default="", help="what the key is for; samples show it as their reporter")
        parser.add_argument("--read-only", action="store_true")

    def handle(self, *, agent: str, team: bool, name: str, read_only: bool, **options: Any) -> None:
        migrate()
        try:
            owner = None if team else ensure_agent(name=agent)
            self.stdout.write(issue_key(agent=owner, name=name, read_only=read_only))
        except Refusal as refusal:
            raise CommandError(refusal.message) from refusal
