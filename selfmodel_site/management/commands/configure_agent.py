from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from inventory.agents.registry import configuration_of, configure_agent, find_agent
from selfmodel_common.shared.text import one_line
from selfmodel_site.migrating import migrate


class Command(BaseCommand):
    help = "Set how an agent's lessons reach its prompt, and print its settings."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--trials", choices=["auto", "manual"], help="auto starts one when a weak domain recovers")
        parser.add_argument("--lessons", choices=["all", "approved"], help="which lessons the agent is told")

    def handle(self, *, name: str, trials: str | None, lessons: str | None, **options: Any) -> None:
        migrate()
        if not (agent := find_agent(name)):
            raise CommandError(f"No agent is named “{one_line(name)}”. `create_key --agent` adds one.")
        configure_agent(agent=agent, trials=trials, lessons=lessons)
        self.stdout.write("{}: --trials {trials} --lessons {lessons}".format(agent.name, **configuration_of(agent)))
