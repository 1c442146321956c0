"""Claude Code's hook. It runs before every prompt, so whatever a prompt rarely needs is imported only then."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from selfmodel_client import last_survey
from selfmodel_client.connection import Connection, ServerError, warn_on_stderr
from selfmodel_client.prompt import Block, fetch_block, trim
from selfmodel_client.settings import Settings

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
            return fit(_text_of(connection, _current_block(connection, folder)), SIZE_LIMIT)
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
    block = _text_of(connection, fetch_block(connection, SIZE_LIMIT))
    both = f"{introduction}\n\n{fit(block, SIZE_LIMIT - _size(introduction) - 2)}".strip()
    return both if _size(both) <= SIZE_LIMIT else fit(block, SIZE_LIMIT)


def _current_block(connection: Connection, folder: Path) -> Block:
    last = last_survey.load(connection.settings)
    if last is None or last_survey.is_outdated(connection.settings, last, folder):
        _survey(connection, folder)
        return fetch_block(connection, SIZE_LIMIT)
    block = fetch_block(connection, SIZE_LIMIT)
    if not (block.problem or last["rejected"]) and (last["owed"] or _server_finds_it_stale(connection, block)):
        _survey(connection, folder)
        block = fetch_block(connection, SIZE_LIMIT)
    return block


def _server_finds_it_stale(connection: Connection, block: Block) -> bool:
    # The block says so in a line, unless that was cut. Asking only then keeps most prompts to one request.
    if not block.truncated and "stale" not in (block.text or "").lower():
        return False
    try:
        return bool(connection.get("inventory", connection.settings.asker, expect="stale")["stale"])
    except ServerError:
        return False


def _survey(connection: Connection, folder: Path) -> None:
    from selfmodel_client.survey import survey_again

    survey_again(connection, folder=folder)


def _text_of(connection: Connection, block: Block) -> str:
    if block.problem:
        connection.warn(block.explanation())
    return block.text or ""


def fit(block: str, limit: int) -> str:
    """Within the limit if at all possible, and with every weak domain in any case."""
    if _size(block) <= limit:
        return block
    block = trim(block, limit - (_size(block) - len(block)))
    if _size(block) <= limit:
        return block
    heading, *lines = block.splitlines()
    domains = [line.removeprefix("- ").rpartition(" (") for line in lines]
    with_scores = "\n".join([heading, *(f"- {name} ({score.partition(' ')[0]})" for name, _, score in domains)])
    return with_scores if _size(with_scores) <= limit else f"{heading}\n{', '.join(each[0] for each in domains)}"


def _size(text: str) -> int:
    """As JavaScript counts, to which an emoji is two characters."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", errors="replace")) // 2
