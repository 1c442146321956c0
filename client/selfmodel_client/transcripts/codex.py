"""Codex's transcripts: a file of JSON Lines for each thread. A sub-agent is a thread of its own."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from selfmodel_client.agent_folders import codex_home
from selfmodel_client.transcripts.sessions import Session

_SHELLS = ("exec_command", "shell_command", "shell")
_CALLS = ("function_call", "custom_tool_call", "web_search_call")
_REPORT = re.compile(
    r"(?:[^\n]*\n){0,3}?(?:Process exited with code|Exit code:) (\d+)\n(?:[^\n]*\n){0,3}?Output:\n?(.*)", re.DOTALL
)


class _Item(Struct, gc=False):
    type: str = ""
    id: str = ""
    command: Any = None
    exit_code: int | None = None
    aggregated_output: str | None = None
    receiver_thread_ids: list[str] | None = None


class _Usage(Struct, gc=False):
    total_tokens: int = 0


class _Count(Struct, gc=False):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    session_id: Any = None
    parent_thread_id: str | None = None
    turn_id: str | None = None
    cwd: str | None = None
    model: str | None = None
    item: _Item | None = None
    info: _Count | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    output: Any = None


class _Line(Struct, gc=False):
    type: str = ""
    timestamp: str = ""
    payload: _Payload | None = None


_LINES = Decoder(_Line, strict=False)


def files() -> Iterator[Path]:
    return (path for name in ("archived_sessions", "sessions") for path in codex_home().glob(f"{name}/**/*.jsonl"))


def read(path: Path) -> Iterator[Session]:
    if not (reader := _Reader(path)).parent or not _thread_file(path, reader.parent):
        yield reader.with_helpers({path})


def _thread_file(beside: Path, thread: str) -> Path | None:
    """Look in the file's own folder, and then in those of the other days."""
    if not re.fullmatch(r"[\w-]+", thread):
        return None
    days = [
        folder.glob(f"*/*/*/rollout-*-{thread}.jsonl") for folder in beside.parents[3:4] if folder.name == "sessions"
    ]
    return next((path for found in (beside.parent.glob(f"rollout-*-{thread}.jsonl"), *days) for path in found), None)


class _Reader:
    def __init__(self, path: Path) -> None:
        self.session = Session(path.stem)
        self.parent = self._model = ""
        self._path = path
        self._helpers: list[str] = []
        self._completed: set[str] = set()
        self._marks_turns = False
        for line in self.session.read(path, _LINES):
            if line.payload:
                self._take(line.payload.type or line.type, line.payload, line.timestamp)

    def with_helpers(self, seen: set[Path]) -> Session:
        for thread in dict.fromkeys(self._helpers):
            if (path := _thread_file(self._path, thread)) and path not in seen:
                self.session.absorb(_Reader(path).with_helpers(seen | {path}))
        return self.session

    def _take(self, kind: str, payload: _Payload, at: str) -> None:
        session = self.session
        if kind == "session_meta" and not session.folder:
            session.id, session.folder = str(payload.session_id or payload.id or session.id), payload.cwd or ""
            self.parent = payload.parent_thread_id or ""
        elif kind == "task_started" or (kind == "user_message" and not self._marks_turns):
            self._marks_turns = kind == "task_started"
            session.prompt(payload.turn_id or session.id, at)
        elif kind in ("task_complete", "turn_aborted"):
            session.end(interrupted=kind == "turn_aborted")
        elif kind == "turn_context":
            self._model = payload.model or self._model
        elif kind == "token_count" and (count := payload.info) and count.total_token_usage and count.last_token_usage:
            # The count is repeated whenever the rate limits change, and its running total tells the replies apart.
            reply = f"{self._path.name} {count.total_token_usage.total_tokens}"
            if not any(reply in turn.tokens for turn in session.turns[-2:]):
                session.reply(reply, at, self._model, count.last_token_usage.total_tokens)
        elif kind in _CALLS:
            session.call(payload.call_id or at, at, _asked(payload.arguments) if payload.name in _SHELLS else None)
            session.reply("", at, self._model, 0)
        elif kind == "item_completed" and payload.item:
            self._item(payload.item, at)
        elif kind == "function_call_output" and payload.call_id and payload.call_id not in self._completed:
            session.result(payload.call_id, at, *_reported(str(payload.output)))

    def _item(self, item: _Item, at: str) -> None:
        self._helpers += item.receiver_thread_ids or ()
        if item.type == "CommandExecution":
            self._completed.add(item.id)
            self.session.call(item.id, at, _line_of(item.command))
            status = item.exit_code if item.exit_code is not None and item.exit_code >= 0 else None
            self.session.result(item.id, at, status, item.aggregated_output or "")


def _asked(arguments: Any) -> str:
    with suppress(ValueError, TypeError, AttributeError):
        given = json.loads(arguments)
        return _line_of(given.get("cmd") or given.get("command"))
    return ""


def _line_of(command: Any) -> str:
    if not isinstance(command, list):
        return str(command or "")
    words = list(map(str, command))
    return words[-1] if words[-2:-1] in (["-c"], ["-lc"], ["-Command"]) else shlex.join(words)


def _reported(text: str) -> tuple[int | None, str]:
    """Read the status and output from what the model was told. Some versions keep no other record of a command."""
    if report := _REPORT.match(text):
        return int(report[1]), report[2]
    with suppress(ValueError, TypeError, KeyError):
        told = json.loads(text)
        return int(told["metadata"]["exit_code"]), str(told["output"])
    return None, ""
