"""Gemini CLI: hooks in its settings, a policy that allows our commands, and a skill."""

import json
import os
import re
from pathlib import Path
from typing import Any

from selfmodel_client.agent_folders import gemini_home
from selfmodel_client.checks.commands import Command
from selfmodel_client.integrations import edits
from selfmodel_client.integrations.edits import Edit, SettingsEditor, listed, lookup
from selfmodel_client.settings import VARIABLES, digest
from selfmodel_client.shell import client_command
from selfmodel_client.transcripts.gemini import SHELL, result_of

CONSENT = "Gemini CLI runs hooks only in a folder that you trust: start `gemini` in it and accept."
_EVENTS = {"SessionStart": "", "BeforeAgent": "", "BeforeTool": "invoke_agent", "AfterAgent": "", "SessionEnd": ""}
# Once this list names any shell command, Gemini CLI denies every other. So entries of ours are only ever removed.
_ALLOWED_TOOLS = ("tools", "allowed")
# In CI, Gemini CLI hides from hooks and commands nearly every variable that this list does not name.
_VISIBLE_VARIABLES = ("security", "environmentVariableRedaction", "allowed")
_OUR_RULE = re.compile(rf"{SHELL}\({edits.OUR_COMMAND} (?:{'|'.join(edits.HARMLESS_COMMANDS)})\)")


def folder_for(user: bool) -> Path:
    return gemini_home() if user else Path.cwd() / ".gemini"


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    folder = folder_for(for_user)
    shows_variables = wanted and (for_user or not _would_replace_users_variables())

    def change(settings: SettingsEditor) -> None:
        settings.set_hooks(_EVENTS, "gemini", wanted=wanted, timeout=edits.HOOK_SECONDS * 1000)
        settings.set_hooks({"AfterTool": ""}, "gemini", wanted=False)  # Every command would wait for it.
        settings.set_listed(_ALLOWED_TOOLS, [], _OUR_RULE.fullmatch)
        settings.set_sequence(_VISIBLE_VARIABLES, list(VARIABLES), wanted=shows_variables)

    # Gemini CLI reads no policy in a project, so each project's policy is a file in the user's folder.
    commands = [f"{client_command()} {name}" for name in edits.HARMLESS_COMMANDS]
    policy = edits.template("gemini_policy.toml").replace("COMMANDS", json.dumps(commands, ensure_ascii=False))
    return [
        edits.skill_file(folder / "skills", wanted=wanted),
        edits.json_file(folder / "settings.json", change, strict=False),
        edits.own_file(gemini_home() / "policies" / f"selfmodel-{digest(str(folder))}.toml", policy, wanted=wanted),
    ]


def _would_replace_users_variables() -> bool:
    """A project's list of visible variables replaces the user's list, so an install must not start such a list."""
    users, projects = ({*listed(_settings(user), *_VISIBLE_VARIABLES)} - {*VARIABLES} for user in (True, False))
    return bool(users and not projects)


def _settings(user: bool) -> dict[str, Any]:
    return edits.read_json(folder_for(user) / "settings.json")


def obstacle(*, for_user: bool) -> str:
    own, project = _settings(True), _settings(False)
    for user, settings in ((True, own), (False, project)):
        path = folder_for(user) / "settings.json"
        if any(map(_OUR_RULE.fullmatch, listed(settings, *_ALLOWED_TOOLS))):
            advice = f"run `selfmodel install gemini{' --user' * user}` to remove them"
            return f"Our old entries under tools.allowed in {path} deny the model other shell commands: {advice}."
        is_disabled = any(map(edits.OUR_HOOK.search, listed(settings, "hooksConfig", "disabled")))
        if is_disabled or lookup(settings, "hooksConfig", "enabled") is False:
            return f"hooksConfig in {path} turns our hooks off."
    policies, chosen = gemini_home() / "policies", listed(project, "policyPaths") or listed(own, "policyPaths")
    if chosen and policies not in (Path(each).expanduser() for each in chosen):
        return f"policyPaths hides the policy that allows our commands: add {policies} to that list."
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
    if event.get("tool_name") != SHELL:
        return None
    result = result_of(str(lookup(event, "tool_response", "llmContent") or ""))
    return Command(event.get("timestamp") or "", lookup(event, "tool_input", "command") or "", *result)
