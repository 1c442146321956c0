"""Gemini CLI: hooks and allowed commands in its settings, and a skill."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from selfmodel_client.homes import gemini_home
from selfmodel_client.integrations import edits
from selfmodel_client.integrations.edits import Edit, Table, listed, lookup
from selfmodel_client.integrations.launcher import command_line
from selfmodel_client.outcomes.turns import Command
from selfmodel_client.settings import VARIABLES, digest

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


def folder_for(user: bool) -> Path:
    return gemini_home() if user else Path.cwd() / ".gemini"


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    folder = folder_for(for_user)
    commands = [f"{command_line()} {name}" for name in edits.HARMLESS_COMMANDS]
    # A project's list replaces the user's, whichever has ours. A policy only adds, but cannot be the project's own.
    by_policy = wanted and (for_user or _would_hide(_ALLOWED_TOOLS))
    shows_variables = wanted and (for_user or not _would_hide(_VISIBLE_VARIABLES))

    def change(settings: Table) -> None:
        settings.set_hooks(_EVENTS, "gemini", wanted=wanted, timeout=edits.HOOK_SECONDS * 1000)
        rules = [f"{_SHELL}({command})" for command in commands if wanted and not by_policy]
        settings.set_listed(_ALLOWED_TOOLS, rules, _OUR_RULE.fullmatch)
        settings.set_run(_VISIBLE_VARIABLES, list(VARIABLES), wanted=shows_variables)

    policy = edits.template("gemini_policy.toml").replace("COMMANDS", json.dumps(commands, ensure_ascii=False))
    return [
        edits.skill_file(folder / "skills", wanted=wanted),
        edits.json_file(folder / "settings.json", change, strict=False),
        edits.own_file(gemini_home() / "policies" / f"selfmodel-{digest(str(folder))}.toml", policy, wanted=by_policy),
    ]


def _would_hide(names: tuple[str, ...]) -> bool:
    """Whether the user has such a list, and the project has none but ours."""
    users, projects = (
        [
            entry
            for entry in listed(_settings(user), *names)
            if entry not in VARIABLES and not _OUR_RULE.fullmatch(entry)
        ]
        for user in (True, False)
    )
    return bool(users and not projects)


def _settings(user: bool) -> dict[str, Any]:
    return edits.read_json(folder_for(user) / "settings.json")


def obstacle(*, for_user: bool) -> str:
    own, project = _settings(True), _settings(False)
    for user, settings in ((True, own), (False, project)):
        is_disabled = any(map(edits.OUR_HOOK.search, listed(settings, "hooksConfig", "disabled")))
        if is_disabled or lookup(settings, "hooksConfig", "enabled") is False:
            return f"hooksConfig in {folder_for(user) / 'settings.json'} turns our hooks off."
    visible = listed(project, *_VISIBLE_VARIABLES) or listed(own, *_VISIBLE_VARIABLES)
    is_hiding = os.environ.get("GITHUB_SHA") or any(
        lookup(each, *_VISIBLE_VARIABLES[:2], "enabled") for each in (own, project)
    )
    if is_hiding and not {*VARIABLES} <= {*visible}:
        return f"Gemini CLI hides variables here: add {', '.join(VARIABLES)} to {'.'.join(_VISIBLE_VARIABLES)}."
    if lookup(own, "security", "folderTrust", "enabled") is False:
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
