"""Claude Code: hooks and allow rules in its settings, and a skill."""

import json
import os
import re
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from selfmodel_client.agent_folders import claude_home, up_to_repository_root
from selfmodel_client.checks.commands import Command
from selfmodel_client.integrations import edits
from selfmodel_client.integrations.edits import Edit, SettingsEditor, listed, lookup
from selfmodel_client.shell import client_command
from selfmodel_client.transcripts.claude_code import SHELLS, result_of

CONSENT = "Claude Code applies a project's allow rules once you trust the folder: start `claude` in it and accept."
_EVENTS = dict.fromkeys(("SessionStart", "UserPromptSubmit", "SubagentStart", "Stop", "SessionEnd"), "")
_EVENTS["PostToolUseFailure"] = "|".join(SHELLS)
# `survey --binary` runs a program and `context --write` writes a file, so those two are allowed only without options.
_ALLOWED = [*(f"{name} *" for name in edits.HARMLESS_COMMANDS), "survey", "context"]
_OVERRULING = re.compile(rf"Bash(?:\((?:\*|{edits.OUR_COMMAND}(?: ?:?\*| (?:can|record|gap)\b.*))\))?")
_OUR_RULE = re.compile(rf"Bash\({edits.OUR_COMMAND} (?:{'|'.join(map(re.escape, _ALLOWED))})\)")


def folder_for(user: bool) -> Path:
    return claude_home() if user else Path.cwd() / ".claude"


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    def change(settings: SettingsEditor) -> None:
        settings.set_hooks(_EVENTS, "claude-code", wanted=wanted)
        settings.set_hooks({"PostToolUse": "|".join(SHELLS)}, "claude-code", wanted=wanted, **{"async": True})
        rules = [f"Bash({client_command()} {each})" for each in _ALLOWED if wanted]
        settings.set_listed(("permissions", "allow"), rules, _OUR_RULE.fullmatch)

    folder = folder_for(for_user)
    return [edits.skill_file(folder / "skills", wanted=wanted), edits.json_file(folder / "settings.json", change)]


def obstacle(*, for_user: bool) -> str:
    paths = [
        folder_for(True) / "settings.json",
        *(folder_for(False) / name for name in ("settings.json", "settings.local.json")),
    ]
    files = {path: edits.read_json(path) for path in paths}
    last_word = next((path for path in reversed(paths) if "disableAllHooks" in files[path]), None)
    if last_word and files[last_word]["disableAllHooks"]:
        return f"Remove disableAllHooks from {last_word}."
    for path, kind in product(paths, ("deny", "ask")):
        if rule := next(filter(_OVERRULING.fullmatch, listed(files[path], "permissions", kind)), None):
            return f"The {kind} rule {rule} in {path} outranks ours: narrow or remove it."
    return "" if for_user or _is_trusted(Path.cwd()) else CONSENT


def _is_trusted(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        state = json.loads((Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json").read_bytes())
        return any(
            lookup(state, "projects", str(each), "hasTrustDialogAccepted") for each in up_to_repository_root(folder)
        )
    return False


def command_of(event: dict[str, Any]) -> Command | None:
    if event.get("tool_name") not in SHELLS:
        return None
    if event["hook_event_name"] == "PostToolUseFailure":
        result = result_of("" if event.get("is_interrupt") else str(event.get("error") or ""), True, {})
    elif lookup(event, "tool_input", "run_in_background"):
        result = None, "", False
    else:
        result = result_of("", False, event.get("tool_response") or {})
    return Command(event.get("tool_use_id") or "", lookup(event, "tool_input", "command") or "", *result)
