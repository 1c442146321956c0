"""The introduction to Selfmodel that a starting agent gets. It states facts, which work better there than orders."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

from selfmodel_client.checks.tools import TASKS
from selfmodel_client.projects import SHELL, rules_of
from selfmodel_client.prompt_block import domain_names
from selfmodel_client.settings import CAPABILITIES_FILE, Settings
from selfmodel_client.shared.text import counted, fold, one_line
from selfmodel_client.shell import client_command
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, ServerError, Unreachable

NAMES_LENGTH = 4000
_THROUGH_MCP = [
    "The tools of the selfmodel MCP server know what can be used on this host, and how reliable each kind of work is.",
    "`check` answers for a binary, skill:NAME or tool:NAME. It knows this session's tools only from `survey`.",
    "`record_outcome` records how a piece of work went, and `log_gap` something that is broken here.",
]


def introduce(connection: Connection, folder: Path) -> str:
    settings = connection.settings
    try:
        names = domain_names(connection)
    except Unreachable:
        names = []
    except ServerError as problem:
        return one_line(f"Selfmodel is installed but not connected. {problem}")
    lines = [*_THROUGH_MCP] if settings.program == "codex" else _through_the_shell(settings)
    automatic: list[str] = []
    with suppress(OSError, ValueError):  # `selfmodel doctor` explains a file that cannot be read.
        automatic = [*(filter(None, TASKS) if (rules := rules_of(folder)) is None else rules), SHELL]
        lines.append(f"Recorded from their commands, never by hand: {_listed(automatic)}")
    if others := [name for name in names if fold(name) not in map(fold, automatic)]:
        lines.append(f"Domain names in use (a synonym would split a domain's history): {_listed(others)}")
    if refused := outbox.refused_reports(settings):
        lines.append(f"The server refused {counted(len(refused), 'report')}, now set aside in {refused[0].parent}.")
    return "\n".join(lines)


def _through_the_shell(settings: Settings) -> list[str]:
    session = f" --session={shlex.quote(one_line(settings.session))}" if settings.session else ""
    return [
        f"This host's inventory is in {settings.directory / CAPABILITIES_FILE}.",
        f"`{client_command()}` has these commands:",
        "- `can NEED...` says whether a binary, skill:NAME or tool:NAME is usable here",
        f"- `tools{session} NAME...` tells it this session's tools",
        "- `record DOMAIN --ok STRATEGY` or `--fail PATTERN` records how a piece of work went",
        "- `gap WHAT WHY` logs something that is broken here",
    ]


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
