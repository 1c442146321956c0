"""Turning a shell's "command not found" into a gap."""

import re
from typing import Any

from selfmodel_client.gaps.reports import automatic_gap_report, queue_gap
from selfmodel_client.inventory import watchlist
from selfmodel_client.outcomes.failures import missing_commands
from selfmodel_client.settings import digest
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection

SHELL_TOOLS = ("Bash", "PowerShell")
MOST_PER_FAILURE = 5
_RUNS_ELSEWHERE = re.compile(r"(?:^|[;&|(]|\bsudo)\s*(ssh|docker|docker-compose|podman|kubectl)\s", re.MULTILINE)


def log_missing_commands(connection: Connection, event: dict[str, Any]) -> str:
    """Returns what to tell the agent."""
    if event.get("tool_name") not in SHELL_TOOLS or event.get("is_interrupt"):
        return ""
    names = missing_commands(str(event.get("error") or ""))
    # What a container or another machine lacks is no gap of this host.
    if gateways := _RUNS_ELSEWHERE.findall(str((event.get("tool_input") or {}).get("command") or "")):
        names = [name for name in names if name in gateways]
    names = names[:MOST_PER_FAILURE]
    if not names:
        return ""
    settings, use = connection.settings, event.get("tool_use_id")
    for name in names:
        # A hook that is installed for both the user and the project hears of one failure twice.
        report_id = f"hook-{digest(settings.host, settings.session, str(use), name)}" if use else ""
        queue_gap(settings, automatic_gap_report(settings, f"binary:{name}", "command not found", id=report_id))
    watchlist.remember(settings, asked=names)  # So that a survey closes the gap once it is installed.
    if problem := outbox.Flush(connection).run().problem:
        connection.warn(f"{problem} The gap is queued.")
    return f"Selfmodel logged a capability gap: the shell on this host cannot find {', '.join(names)}."
