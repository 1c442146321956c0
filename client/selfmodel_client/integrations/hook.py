"""The hook that agent programs call. It runs before every prompt, so rarely needed modules are imported late."""

from __future__ import annotations

import json
import sys
from functools import partial
from pathlib import Path

from selfmodel_client.integrations import surveying
from selfmodel_client.integrations.conversation import Conversation
from selfmodel_client.inventory import last_survey
from selfmodel_client.projects import project_of
from selfmodel_client.prompt_block import Block, fetch_block
from selfmodel_client.settings import PROGRAMS, Settings
from selfmodel_client.transport.connection import Connection, warn_on_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIZE_LIMIT = 10_000  # Claude Code shows the model only a preview of a longer text.
# After these starts, the model may still have the block. Codex starts twice when it compacts a session on resuming it.
_CARRIED_ON = {"claude-code": ("resume", "fork"), "codex": ("resume", "fork", "compact")}


def main(arguments: list[str]) -> int:
    """Answer the event on standard input. Always return 0: other statuses show an error, and 2 erases the prompt."""
    try:
        event = json.loads(sys.stdin.buffer.read())
        program = next((name for name in arguments if name in PROGRAMS), "claude-code")
        if output := respond(program, event):
            print(json.dumps({"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **output}}), flush=True)
    except (Exception, KeyboardInterrupt) as error:
        warn_on_stderr(f"The hook skipped this event: {type(error).__name__}: {error}")
    return 0


def respond(program: str, event: dict[str, Any]) -> dict[str, object]:
    connection = Connection(Settings(session=str(event.get("session_id") or ""), program=program))
    folder, text = Path(event.get("cwd") or Path.cwd()), ""
    match event["hook_event_name"]:
        case "SessionStart":
            surveying.start(connection, folder)
            # Gemini CLI is told with its first prompt. On a terminal it does not wait for this answer, after /clear it
            # ignores it, and on resuming it drops it together with the user's first prompt.
            text = "" if program == "gemini" else _at_start(connection, event, folder)
        case "UserPromptSubmit" | "BeforeAgent" if program != "openclaw":
            text = _at_prompt(connection, event, folder)
        case "UserPromptSubmit" | "SubagentStart":  # OpenClaw builds its system prompt anew for each turn.
            text = _with_introduction(connection, _current_block(connection, folder), folder)
        case "BeforeTool" if isinstance(task := event["tool_input"].get("prompt"), str):
            # Gemini CLI has no event for a sub-agent's start, so the block joins the sub-agent's task.
            text = _with_introduction(connection, _current_block(connection, folder), folder)
            return {"tool_input": event["tool_input"] | {"prompt": f"{task}\n\n{text}"}}
        case "PostToolUse" | "PostToolUseFailure" | "AfterTool":
            from selfmodel_client.integrations.shell_results import after_command

            text = after_command(connection, event)
        case "Stop" | "AfterAgent" | "SessionEnd":  # A session that reaches its limit on turns ends with no Stop.
            from selfmodel_client.integrations.shell_results import after_turn

            after_turn(connection, event, folder)
            surveying.catch_up(connection, folder)
        case surveying.EVENT:
            surveying.survey_in_background(connection, folder)
    return {"additionalContext": text} if text else {}


def _at_start(connection: Connection, event: dict[str, Any], folder: Path) -> str:
    block, conversation = _current_block(connection, folder), Conversation(connection.settings, event)
    is_carried_on = event.get("source") in _CARRIED_ON.get(connection.settings.program, ())
    if is_carried_on and event.get("transcript_path") and conversation.holds(block.text or ""):
        return ""
    conversation.note_told(block.text or "")
    return _with_introduction(connection, block, folder)


def _at_prompt(connection: Connection, event: dict[str, Any], folder: Path) -> str:
    block, conversation = _current_block(connection, folder), Conversation(connection.settings, event)
    if connection.settings.program == "gemini" and conversation.is_untold():
        text = _with_introduction(connection, block, folder)
    elif block.text and not conversation.holds(block.text):
        text = _fit(block, SIZE_LIMIT)
    else:
        return ""
    conversation.note_told(block.text or "")
    return text


def _with_introduction(connection: Connection, block: Block, folder: Path) -> str:
    from selfmodel_client.integrations.introduction import introduce

    introduction = introduce(connection, folder)
    text, alone = _fit(block, SIZE_LIMIT - _size(introduction) - 2), _fit(block, SIZE_LIMIT)
    both = f"{introduction}\n\n{text}".strip()
    loses_names = any(name in alone and name not in text for name in block.weak_names)
    return alone if loses_names or _size(both) > SIZE_LIMIT else both


def _current_block(connection: Connection, folder: Path) -> Block:
    """Fetch the block, after a survey if the inventory is out of date and none is under way."""
    settings, block = connection.settings, None
    fetch = partial(fetch_block, connection, SIZE_LIMIT, project=project_of(folder))
    if last_survey.is_under_way(settings):
        block = fetch().without_stale_line()
    elif (last := last_survey.load(settings)) and not last_survey.is_outdated(settings, last, folder):
        fetched = fetch()
        if fetched.problem or last["rejected"] or not (last["owed"] or fetched.is_stale):
            block = fetched
    if block is None:
        surveying.survey(connection, folder, waiting=True)
        block = fetch()
    if block.problem:
        connection.warn(block.explanation())
    return block


def _fit(block: Block, limit: int) -> str:
    if block.text is None or _size(block.text) <= limit:
        return block.text or ""
    return block.shortened(limit, size=_size, strictly=True) or ""


def _size(text: str) -> int:
    """Return the length in UTF-16 units, as Claude Code counts it."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", errors="replace")) // 2
