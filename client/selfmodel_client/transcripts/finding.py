"""Finding transcripts, and telling which program wrote each."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from selfmodel_client.settings import PROGRAMS
from selfmodel_client.transcripts.sessions import Session

_FIRST_LINES = 200
_PATTERNS = ("*.jsonl", "*.jsonl.gz", "*.jsonl.zst", "session-*.json", "openclaw-agent.sqlite")


class Format(Protocol):
    """The module of each program has these members."""

    def files(self) -> Iterator[Path]:
        """Return the transcripts that the program keeps for this user."""

    def read(self, path: Path) -> Iterator[Session]: ...


class Origin(NamedTuple):
    program: str
    folder: str = ""  # This is empty if only reading the whole file can tell.
    remote: str = ""


def format_of(program: str) -> Format:
    return cast(Format, import_module(f"selfmodel_client.transcripts.{program.replace('-', '_')}"))


def find(paths: Sequence[Path]) -> list[Path]:
    """Return the transcripts in these files and folders, or else all that the programs keep. The oldest come first."""
    if missing := next((path for path in paths if not path.exists()), None):
        raise ValueError(f"There is no file or folder at {missing}.")
    found = [each for path in paths for each in _within(path)]
    if not paths:
        found = [path for program in PROGRAMS for path in format_of(program).files()]
    files = {path.absolute() for path in found if path.is_file()}
    return sorted(files, key=lambda path: (path.stat().st_mtime, path))


def origin_of(path: Path) -> Origin | None:
    """Return None for a file that has no conversation of its own. Raise ValueError for a format that is not known."""
    if path.suffix == ".sqlite":
        return Origin("openclaw")
    is_claudes = False
    for line in _first_lines(path):
        kind, payload = line.get("type"), line.get("payload")
        if "sessionId" in line and ("projectHash" in line or "startTime" in line) and not kind:
            from selfmodel_client.transcripts.gemini import folder_of

            is_helper = line.get("kind") == "subagent" and path.parent.parent.name == "chats"
            return None if is_helper else Origin("gemini", folder_of(path))
        if kind in ("session_meta", "event_msg", "response_item", "turn_context") and isinstance(payload, dict):
            remote = git.get("repository_url") if isinstance(git := payload.get("git"), dict) else ""
            return Origin("codex", str(payload.get("cwd") or ""), str(remote or ""))
        if kind == "gemini":
            return Origin("gemini")
        if kind == "session" or (kind == "message" and "parentId" in line):
            return Origin("openclaw", str(line.get("cwd") or ""))
        if kind in ("user", "assistant") and isinstance(line.get("message"), dict):
            return None if _is_claudes_helper(path) else Origin("claude-code", str(line.get("cwd") or ""))
        is_claudes |= bool(kind) and not {"sessionId", "leafUuid", "snapshot"}.isdisjoint(line)
    if is_claudes:
        return Origin("claude-code")
    if path.stat().st_size:
        raise ValueError(f"it is no transcript of {', '.join(PROGRAMS.values())}")
    return None


def _within(path: Path) -> list[Path]:
    return [each for each in path.rglob("*") if any(map(each.match, _PATTERNS))] if path.is_dir() else [path]


def _is_claudes_helper(path: Path) -> bool:
    """A sub-agent's file is read with its session's, if that is there."""
    return any(each.name == "subagents" and Path(f"{each.parent}.jsonl").is_file() for each in path.parents)


def _first_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for line in [file.read()] if path.suffix == ".json" else islice(file, _FIRST_LINES):
            with suppress(ValueError, RecursionError):
                if isinstance(value := json.loads(line), dict):
                    yield value
