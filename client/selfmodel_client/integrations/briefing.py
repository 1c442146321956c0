"""What an agent is told when it starts. Statements of fact work better there than orders."""

import json
import shlex

from selfmodel_client.integrations.launcher import command_line
from selfmodel_client.inventory import capabilities_file
from selfmodel_client.prompts.fetching import domain_names
from selfmodel_client.text import counted, one_line
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, ServerError, Unreachable

NAMES_LENGTH = 4000


def briefing(connection: Connection) -> str:
    settings = connection.settings
    try:
        names = domain_names(connection)
    except Unreachable:
        names = []
    except ServerError as problem:
        return one_line(f"Selfmodel is installed but not connected. {problem}")
    command = command_line()
    session = f" --session={shlex.quote(one_line(settings.session))}" if settings.session else ""
    lines = [
        f"Selfmodel keeps this host's inventory in {settings.directory / capabilities_file.FILE_NAME}.",
        f"`{command} can{session} NEED...` says whether a binary, skill:NAME or tool:NAME is usable here.",
        f"It knows this session's tools only from `{command} survey{session} --tool NAME --tool NAME ...`.",
        f"`{command} record{session} DOMAIN --ok STRATEGY` or `--fail PATTERN` records how a piece of work went.",
    ]
    if names:
        lines.append(f"Domain names in use (a synonym would split a domain's history): {_listed(names)}")
    if refused := outbox.set_aside(settings):
        lines.append(f"The server refused {counted(len(refused), 'report')}, now set aside in {refused[0].parent}.")
    return "\n".join(lines)


def _listed(names: list[str]) -> str:
    shown: list[str] = []
    room = NAMES_LENGTH
    for name in names:
        quoted = json.dumps(name, ensure_ascii=False)  # A name may hold a comma.
        room -= len(quoted) + 2
        if room < 0:
            return f"{', '.join(shown)} and {len(names) - len(shown)} more"
        shown.append(quoted)
    return ", ".join(shown)
