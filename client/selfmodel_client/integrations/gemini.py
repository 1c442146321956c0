"""Gemini CLI: hooks and allowed commands in its settings, and a skill."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from selfmodel_client.homes import gemini_home
from selfmodel_client.integrations import edits
from selfmodel_client.integrations.edits import Edit, Table, lookup
from selfmodel_client.integrations.launcher import command_line
from selfmodel_client.outcomes.turns import Command
from selfmodel_client.settings import VARIABLES

CONSENT = "Gemini CLI runs hooks only in a folder that you trust: start `gemini` in it and accept."
_SHELL = "run_shell_command"
_EVENTS = {"SessionStart": "", "BeforeAgent": "", "BeforeTool": "invoke_agent", "AfterTool": _SHELL, "AfterAgent": ""}
_ALLOWED_TOOLS = ("tools", "allowed")
_VISIBLE_VARIABLES = ("security", "environmentVariableRedaction", "allowed")  # In CI it hides all others.
_OUR_RULE = re.compile(rf"{_SHELL}\({edits.OUR_COMMAND} (?:{'|'.join(edits.HARMLESS_COMMANDS)})\)")
# What it adds after a command's output. A command that it has refused, or left running, has no such ending.
_ENDING = re.compile(
    r"(?:\nExit Code: (\d+))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: \d+)(?:\n</\w+>)?\s*\Z"
)
_TRANSCRIPT_TAIL = 1_000_000


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    users_file = gemini_home() / "settings.json"
    path = users_file if for_user else Path.cwd() / ".gemini/settings.json"
    entries = {
        _ALLOWED_TOOLS: [f"{_SHELL}({command_line()} {name})" for name in edits.HARMLESS_COMMANDS if wanted],
        _VISIBLE_VARIABLES: list(VARIABLES) if wanted else [],
    }
    # A project's list replaces the user's. Where only the user has one, ours join it there.
    left_to_user = [names for names in entries if _has_own(users_file, names) and not _has_own(path, names)]

    def change(settings: Table) -> None:
        settings.set_hooks(_EVENTS, "gemini", wanted=wanted, timeout=edits.HOOK_SECONDS * 1000)
        for names, ours in entries.items():
            settings.set_listed(names, [] if names in left_to_user else ours, _is_ours)

    def change_users(settings: Table) -> None:
        if wanted or not edits.OUR_HOOK.search(str(settings.get("hooks"))):
            for names in left_to_user:
                settings.set_listed(names, entries[names], _is_ours)

    return [
        edits.skill_file(path.with_name("skills"), wanted=wanted),
        edits.json_file(path, change, strict=False),
        edits.json_file(users_file, change_users, strict=False),
    ]


def _is_ours(entry: str) -> bool:
    return entry in VARIABLES or bool(_OUR_RULE.fullmatch(entry))


def _has_own(path: Path, names: tuple[str, ...]) -> bool:
    entries = lookup(edits.read_json(path), *names)
    return isinstance(entries, list) and not all(_is_ours(str(entry)) for entry in entries)


def obstacle(*, for_user: bool) -> str:
    own = gemini_home() / "settings.json"
    project = Path.cwd() / ".gemini/settings.json"
    allowed = lookup(edits.read_json(project), *_ALLOWED_TOOLS)
    if isinstance(allowed, list) and not any(_is_ours(str(entry)) for entry in allowed):
        return f"tools.allowed in {project} replaces the list that has our commands: run `selfmodel install gemini`."
    for path in (own, project):
        if lookup(edits.read_json(path), "hooksConfig", "enabled") is False:
            return f"Remove hooksConfig.enabled from {path}."
    if lookup(edits.read_json(own), "security", "folderTrust", "enabled") is False:
        return ""
    return "" if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true" or _is_trusted(Path.cwd()) else CONSENT


def _is_trusted(folder: Path) -> bool:
    rules = edits.read_json(gemini_home() / "trustedFolders.json")
    levels = {Path(name).parent if level == "TRUST_PARENT" else Path(name): level for name, level in rules.items()}
    return next((levels[each] != "DO_NOT_TRUST" for each in (folder, *folder.parents) if each in levels), False)


def command_of(event: dict[str, Any]) -> Command | None:
    if event.get("tool_name") != _SHELL:
        return None
    content = str(lookup(event, "tool_response", "llmContent") or "")
    ending = _ENDING.search(content) or re.search(r"\nExit Code: (\d+)()\s*\Z", content)
    status = int(ending[1] or 0) if ending and not ending[2] else None
    output = content[: ending.start() if ending else None].partition("Output: ")[2].removeprefix("(empty)")
    return Command(event.get("timestamp") or "", lookup(event, "tool_input", "command") or "", status, output)


def model_of(event: dict[str, Any]) -> str:
    """Only the transcript names it, short of a hook before every request."""
    with suppress(OSError, ValueError), Path(event.get("transcript_path") or "").open("rb") as transcript:
        transcript.seek(max(0, transcript.seek(0, os.SEEK_END) - _TRANSCRIPT_TAIL))
        for line in reversed(transcript.readlines()):
            if model := lookup(json.loads(line), "model"):
                return str(model)
    return ""
