"""OpenClaw's transcripts: a SQLite database of events for each agent. Older versions keep them as JSON Lines."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import zstandard
from msgspec import Struct
from msgspec.json import Decoder

from selfmodel_client.agent_folders import openclaw_home
from selfmodel_client.transcripts.sessions import Session

DATABASE = "openclaw-agent.sqlite"
_STATUS_LINE = re.compile(r"\s*\(Command exited with code \d+\)\Z")
_CUT = re.compile(r"\[\.\.\. \d+ more characters truncated[^\]]*\]\Z")
_NOTICE = re.compile(r"Exec (?:completed|failed) \(([\w-]+), code (\d+)\)")


class _Arguments(Struct, gc=False):
    command: Any = None


class _Part(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    text: str = ""
    arguments: _Arguments | None = None


class _Cost(Struct, gc=False):
    total: float = 0


class _Usage(Struct, gc=False, rename="camel"):
    total_tokens: int = 0
    cost: _Cost | None = None


class _Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[_Part] = ""
    model: str = ""
    usage: _Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    details: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    id: str = ""
    timestamp: str = ""
    cwd: str = ""
    message: _Message | None = None


_EVENTS = Decoder(_Event, strict=False)


def files() -> Iterator[Path]:
    home = openclaw_home()
    return (path for pattern in (f"agent/{DATABASE}", "sessions/*.jsonl") for path in home.glob(f"agents/*/{pattern}"))


def read(path: Path, only: str = "", notices: Iterable[str] = ()) -> Iterator[Session]:
    """Read every session, or `only` the one with that id. `notices` tell of commands that ended in the background."""
    if path.suffix != ".sqlite":
        with path.open("rb") as lines:
            yield _Reader(path.stem, lines, ()).session
        return
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.text_factory = bytes
            ids = [(only.encode(),)] if only else database.execute("SELECT DISTINCT session_id FROM transcript_events")
            for id in [each.decode(errors="replace") for (each,) in ids]:
                query = "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
                events = (text or _unpacked(packed) for text, packed in database.execute(query, [id]))
                yield _Reader(id, events, notices).session
    except sqlite3.Error as error:
        raise ValueError(f"its database cannot be read ({error})") from None


def _unpacked(packed: bytes | None) -> bytes:
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(packed or b"")
    except zstandard.ZstdError:
        return b"broken"


class _Reader:
    def __init__(self, id: str, lines: Iterable[bytes], notices: Iterable[str]) -> None:
        self.session = session = Session(id)
        self._running: dict[str, str] = {}  # Each process that outlasted its wait, and its command's id.
        stop_reason = None
        for event in session.decode(lines, _EVENTS):
            if event.type == "session":
                session.id, session.folder = event.id or id, event.cwd
            elif message := event.message:
                self._take(event, message)
                stop_reason = message.stop_reason
                if stop_reason in ("aborted", "error"):
                    session.end(interrupted=True)
        self._notices("\n".join(notices), session.turns[-1].at if session.turns else "")
        if stop_reason not in (None, "toolUse"):
            session.end()

    def _take(self, event: _Event, message: _Message) -> None:
        parts = [_Part(text=message.content)] if isinstance(message.content, str) else message.content
        if message.role == "user":
            self.session.prompt(event.id, event.timestamp)
            self._notices("\n".join(part.text for part in parts), event.timestamp)
        elif message.role == "assistant":
            for part in parts:
                if part.type == "toolCall":
                    line = part.arguments.command if part.arguments and part.name == "exec" else None
                    self.session.call(part.id, event.timestamp, line if isinstance(line, str) else None)
            used = message.usage or _Usage()
            cost = used.cost.total if used.cost else 0
            self.session.reply(event.id, event.timestamp, message.model, used.total_tokens, cost)
        elif message.tool_name in ("exec", "process") and isinstance(details := message.details, dict):
            process = str(details.get("sessionId"))
            if message.tool_name == "exec" and details.get("status") == "running":
                self._running[process] = message.tool_call_id
            id = message.tool_call_id if message.tool_name == "exec" else self._running.get(process, "")
            self._result(id, event.timestamp, details, "\n".join(part.text for part in parts))
            for listed in details.get("sessions") or ():
                if isinstance(listed, dict) and (id := self._running.get(str(listed.get("sessionId")), "")):
                    self._result(id, event.timestamp, listed, str(listed.get("tail") or ""))

    def _result(self, id: str, at: str, details: dict[str, Any], shown: str) -> None:
        status = details.get("exitCode")
        if isinstance(status, int) and not (details.get("timedOut") or details.get("exitSignal")):
            output = str(details.get("aggregated", shown))
            output = output[:-100] + _STATUS_LINE.sub("", output[-100:])
            self.session.result(id, at, status, output, cut=bool(_CUT.search(output[-100:])))
            if "aggregated" in details:  # Whatever is said of this process later has less of its output.
                self._running.pop(str(details.get("sessionId")), None)

    def _notices(self, text: str, at: str) -> None:
        """A notice has the start of the process's name, and too little of its output to name a mistake."""
        for name, status in _NOTICE.findall(text) if self._running else ():
            if len(ids := [id for process, id in self._running.items() if process.startswith(name)]) == 1:
                self.session.result(ids[0], at, int(status), "", cut=True)
