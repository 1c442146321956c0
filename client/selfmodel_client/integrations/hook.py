"""Claude Code's hook. It runs before every prompt, so whatever a prompt rarely needs is imported only then."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from selfmodel_client.inventory import last_survey
from selfmodel_client.prompts.fetching import Block, fetch_block
from selfmodel_client.settings import Settings
from selfmodel_client.transport.connection import Connection, warn_on_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIZE_LIMIT = 10_000  # Past this, only a preview reaches the model.


def main() -> int:
    """Always 0: any other status shows the user an error, and 2 erases their prompt."""
    try:
        event = json.loads(sys.stdin.buffer.read())
        if text := respond(event):
            output = {"hookEventName": event["hook_event_name"], "additionalContext": text}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
    except (Exception, KeyboardInterrupt) as error:
        warn_on_stderr(f"The hook skipped this event: {type(error).__name__}: {error}")
    return 0


def respond(event: dict[str, Any]) -> str:
    connection = Connection(Settings(session=str(event.get("session_id") or "")))
    folder = Path(event.get("cwd") or Path.cwd())
    match event["hook_event_name"]:
        case "UserPromptSubmit":
            return _fit(_warned(connection, _current_block(connection, folder)), SIZE_LIMIT)
        case "SessionStart":
            return _at_start(connection, folder)
        case "PostToolUseFailure":
            from selfmodel_client.integrations.tool_failures import log_missing_commands

            return log_missing_commands(connection, event)
    return ""


def _at_start(connection: Connection, folder: Path) -> str:
    from selfmodel_client.integrations.briefing import briefing

    _survey(connection, folder)
    introduction = briefing(connection)
    block = _warned(connection, fetch_block(connection, SIZE_LIMIT))
    both = f"{introduction}\n\n{_fit(block, SIZE_LIMIT - _size(introduction) - 2)}".strip()
    return both if _size(both) <= SIZE_LIMIT else _fit(block, SIZE_LIMIT)


def _current_block(connection: Connection, folder: Path) -> Block:
    last = last_survey.load(connection.settings)
    if last is None or last_survey.is_outdated(connection.settings, last, folder):
        _survey(connection, folder)
        return fetch_block(connection, SIZE_LIMIT)
    block = fetch_block(connection, SIZE_LIMIT)
    if not (block.problem or last["rejected"]) and (last["owed"] or block.is_stale):
        _survey(connection, folder)
        block = fetch_block(connection, SIZE_LIMIT)
    return block


def _survey(connection: Connection, folder: Path) -> None:
    from selfmodel_client.inventory.survey import survey_again

    survey_again(connection, folder=folder)


def _warned(connection: Connection, block: Block) -> Block:
    if block.problem:
        connection.warn(block.explanation())
    return block


def _fit(block: Block, limit: int) -> str:
    """Within the limit if at all possible, and with every weak domain in any case."""
    if block.text is None or _size(block.text) <= limit:
        return block.text or ""
    from selfmodel_client.prompts.composing import compose_strictly

    return compose_strictly(block.parts, limit, _size) if block.parts else block.shortened(limit) or ""


def _size(text: str) -> int:
    """The length in UTF-16 units, as Claude Code counts it."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", errors="replace")) // 2
