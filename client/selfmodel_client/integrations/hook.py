"""The hook that agent programs call. It runs before every prompt, so rarely needed modules are imported late."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from selfmodel_client.inventory import last_survey
from selfmodel_client.prompt_block import Block, fetch_block
from selfmodel_client.settings import PROGRAMS, Settings
from selfmodel_client.transport.connection import Connection, warn_on_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIZE_LIMIT = 10_000  # Claude Code shows the model only a preview of a longer text.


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
            _survey(connection, folder, waiting=False)
            text = _with_introduction(connection, _warn_of_problem(connection, _brief_block(connection)), folder)
        case "UserPromptSubmit" | "BeforeAgent" if program != "openclaw":
            text = _fit(_current_block(connection, folder), SIZE_LIMIT)
        case "UserPromptSubmit" | "SubagentStart":  # OpenClaw builds its system prompt anew for each turn.
            text = _with_introduction(connection, _current_block(connection, folder), folder)
        case "BeforeTool" if isinstance(task := event["tool_input"].get("prompt"), str):
            # Gemini CLI has no event for a sub-agent's start, so the block joins the sub-agent's task.
            text = _with_introduction(connection, _current_block(connection, folder), folder)
            return {"tool_input": event["tool_input"] | {"prompt": f"{task}\n\n{text}"}}
        case "PostToolUse" | "PostToolUseFailure" | "AfterTool":
            from selfmodel_client.integrations.shell_results import after_command

            text = after_command(connection, event, folder)
        case "Stop" | "AfterAgent":
            _at_end_of_turn(connection, event, folder)
    return {"additionalContext": text} if text else {}


def _with_introduction(connection: Connection, block: Block, folder: Path) -> str:
    from selfmodel_client.integrations.introduction import introduce

    introduction = introduce(connection, folder)
    text, alone = _fit(block, SIZE_LIMIT - _size(introduction) - 2), _fit(block, SIZE_LIMIT)
    both = f"{introduction}\n\n{text}".strip()
    loses_names = any(name in alone and name not in text for name in block.weak_names)
    return alone if loses_names or _size(both) > SIZE_LIMIT else both


def _brief_block(connection: Connection) -> Block:
    return fetch_block(connection, SIZE_LIMIT, brief=True)


def _current_block(connection: Connection, folder: Path) -> Block:
    last = last_survey.load(connection.settings)
    if last and not last_survey.is_outdated(connection.settings, last, folder):
        block = _brief_block(connection)
        if block.problem or last["rejected"] or not (last["owed"] or block.is_stale):
            return _warn_of_problem(connection, block)
    _survey(connection, folder, waiting=True)
    return _warn_of_problem(connection, _brief_block(connection))


def _at_end_of_turn(connection: Connection, event: dict[str, Any], folder: Path) -> None:
    from selfmodel_client.integrations.shell_results import after_turn

    after_turn(connection, event)
    if (last := last_survey.load(connection.settings)) and last["hurried"]:
        _survey(connection, folder, waiting=False)


def _survey(connection: Connection, folder: Path, *, waiting: bool) -> None:
    """Survey the host. If a prompt is `waiting`, slow questions to the agent program wait for the end of the turn."""
    from selfmodel_client import sessions
    from selfmodel_client.inventory.probing import AskAgent
    from selfmodel_client.inventory.survey import survey_again

    sessions.remember_session(connection.settings)
    survey_again(connection, AskAgent.NEVER if waiting else AskAgent.IF_DUE, folder=folder)


def _warn_of_problem(connection: Connection, block: Block) -> Block:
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
