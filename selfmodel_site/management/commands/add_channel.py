from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from inventory.agents.registry import find_agent
from reliability.alerts.notifications import tell_new_channel
from reliability.channels.managing import add_channel
from selfmodel_common.errors import Refusal
from selfmodel_site.migrating import migrate


class Command(BaseCommand):
    help = "Add a place that alerts are sent to. For a webhook, print its signing secret."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", help="a webhook's http(s) URL, a chat's incoming webhook, or such as mailtos://...")
        parser.add_argument("--agent", help="hear only of this agent")
        parser.add_argument("--name", default="", help="what the Settings page calls it")
        parser.add_argument("--digest", action="store_true", help="also send a digest of the audit on Mondays")

    def handle(self, *, url: str, agent: str | None, name: str, digest: bool, **options: Any) -> None:
        migrate()
        found = find_agent(agent) if agent else None
        if agent is not None and not found:
            raise CommandError(f"There is no agent {agent!r}. Check the name, or make it with create_key.")
        try:
            channel = add_channel(url=url, agent=found, name=name, digest=digest, welcome=tell_new_channel)
        except Refusal as refusal:
            raise CommandError(refusal.message) from refusal
        if channel.signing_secret:
            self.stdout.write(channel.signing_secret)
        else:
            self.stderr.write(f"Added {channel}.", str)
