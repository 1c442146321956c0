"""Gemini CLI's transcripts: a file for each session, in which a message is written again each time that it changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from selfmodel_client.agent_folders import gemini_home
from selfmodel_client.transcripts.sessions import Session

SHELL = "run_shell_command"
# Gemini CLI adds these lines after a command's output, unless it refused the command or left it running.
_ENDING = re.compile(
    r"(?:\nExit Code: (\d+))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: \d+)(?:\n</\w+>)?\s*\Z"
)
_ABSENT = re.compile(r"\n(?:Error|Signal|Background PIDs): \(none\)")  # Older versions write every line.
_ENDING_LENGTH = 1000
_NO_PROMPT = ("<session_context>", "<state_snapshot>")


class _Response(Struct, gc=False):
    output: Any = None


class _Answer(Struct, gc=False):
    response: _Response | None = None


class _Part(Struct, gc=False, rename="camel"):
    text: str = ""
    function_response: _Answer | None = None


class _Arguments(Struct, gc=False):
    command: Any = None


class _Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: _Arguments | None = None
    status: str = ""
    result: list[_Part] | None = None


class _Tokens(Struct, gc=False):
    total: int = 0


class _Line(Struct, rename="camel"):
    session_id: str = ""
    id: str = ""
    type: str = ""
    timestamp: str = ""
    content: str | list[_Part] | None = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_Call] | None = None
    messages: list["_Line"] | None = None  # Older versions keep a session as one JSON document.


_LINES = Decoder(_Line, strict=False)


def files() -> Iterator[Path]:
    return gemini_home().glob("tmp/*/chats/session-*.json*")


def folder_of(path: Path) -> str:
    with suppress(OSError):
        return (path.parent.parent / ".project_root").read_text("utf-8", "replace").strip()
    return ""


def read(path: Path) -> Iterator[Session]:
    session = _session(path)
    session.folder = folder_of(path)
    if re.fullmatch(r"[\w-]+", session.id):
        for helper in sorted(path.parent.glob(f"{session.id}/*.jsonl")):
            session.absorb(_session(helper))
    yield session


def result_of(told: str) -> tuple[int | None, str]:
    """Return a command's status and output, from the text that the model was given."""
    told = told.partition("\n\n<hook_context>")[0]
    start, end = told[:-_ENDING_LENGTH], _ABSENT.sub("", told[-_ENDING_LENGTH:])
    ending = _ENDING.search(end) or re.search(r"\nExit Code: (\d+)()\s*\Z", end)
    if ending is None:
        return None, ""
    output = (start + end[: ending.start()]).partition("Output: ")[2].removeprefix("(empty)")
    return None if ending[2] else int(ending[1] or 0), output


def _session(path: Path) -> Session:
    session, latest = Session(path.stem), dict[str, _Line]()
    for line in session.decode([path.read_bytes()], _LINES) if path.suffix == ".json" else session.read(path, _LINES):
        session.id = line.session_id or session.id
        for message in line.messages or [line]:
            latest[message.id] = message
    has_stopped = False
    for message in latest.values():
        parts = [_Part(message.content)] if isinstance(message.content, str) else message.content or []
        if message.type == "gemini":
            has_stopped = not message.tool_calls
            _add_reply(session, message)
        elif message.type == "info" and parts and parts[0].text.startswith("Request cancelled"):
            session.end(interrupted=True)
        elif message.type == "user" and _is_prompt(parts):
            has_stopped = False
            session.prompt(message.id, message.timestamp)
    if has_stopped:
        session.end()
    return session


def _is_prompt(parts: list[_Part]) -> bool:
    return bool(parts) and not any(part.function_response or part.text.startswith(_NO_PROMPT) for part in parts)


def _add_reply(session: Session, message: _Line) -> None:
    for number, call in enumerate(message.tool_calls or ()):
        id, line = f"{message.id} {number}", call.args.command if call.args and call.name == SHELL else None
        session.call(id, message.timestamp, line if isinstance(line, str) else None)
        answer = call.result[0].function_response if call.result and line else None
        if answer and answer.response and call.status != "cancelled":
            session.result(id, message.timestamp, *result_of(str(answer.response.output)))
    session.reply(message.id, message.timestamp, message.model or "", message.tokens.total if message.tokens else 0)
