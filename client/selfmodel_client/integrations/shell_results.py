"""Learning from an agent's shell commands: a missing program is a gap, and a watched command is an outcome."""

import uuid
from pathlib import Path
from typing import Any

from selfmodel_client.capabilities import NOT_FOUND
from selfmodel_client.integrations.installing import integration
from selfmodel_client.inventory import last_survey
from selfmodel_client.inventory.gap_reports import automatic_gap_report, queue_gap
from selfmodel_client.outcomes import turns
from selfmodel_client.outcomes.turns import Command
from selfmodel_client.settings import digest
from selfmodel_client.shell import missing_programs
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection

MOST_PER_COMMAND = 5


def after_command(connection: Connection, event: dict[str, Any], folder: Path) -> str:
    """Note the command's result and log its missing programs. Return the text to tell the agent."""
    settings = connection.settings
    agent = integration(settings.program)
    if (command := agent.command_of(event)) is None:
        return ""
    command = command._replace(id=command.id or uuid.uuid4().hex)
    if path := turns.rules_file(folder):
        try:
            turns.note_command(settings, turns.read_rules(path), command, _turn_of(event), agent.model_of(event))
        except (OSError, ValueError) as error:
            connection.warn(f"No outcome is recorded for this command: {error}")
    return _log_missing_programs(connection, command)


def after_turn(connection: Connection, event: dict[str, Any]) -> None:
    turns.end_turn(connection, _turn_of(event), integration(connection.settings.program).model_of(event))


def _turn_of(event: dict[str, Any]) -> str:
    return str(event.get("prompt_id") or event.get("turn_id") or "")


def _log_missing_programs(connection: Connection, command: Command) -> str:
    names = missing_programs(command.line, command.status, command.output)[:MOST_PER_COMMAND]
    if not names:
        return ""
    settings = connection.settings
    for name in names:
        # A hook that is installed for both the user and the project runs twice, so the id must come out the same.
        report_id = f"hook-{digest(settings.host, settings.session, command.id, name)}"
        queue_gap(settings, automatic_gap_report(settings, f"binary:{name}", NOT_FOUND, id=report_id))
    # A later survey then closes the gap once the program is installed.
    last_survey.watch_binaries(settings, asked=names)
    if problem := outbox.Flush(connection).run().problem:
        connection.warn(f"{problem} The gap is queued.")
    return f"Selfmodel logged a capability gap: the shell on this host cannot find {', '.join(names)}."
