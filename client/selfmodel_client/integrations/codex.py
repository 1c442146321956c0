"""Codex: hooks, a skill, and the MCP server, since a command in its sandbox cannot reach Selfmodel."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from selfmodel_client.agent_folders import codex_home
from selfmodel_client.checks.commands import Command
from selfmodel_client.integrations import edits
from selfmodel_client.integrations.edits import Edit, SettingsEditor, lookup

CONSENT = "Codex runs a hook only once you have reviewed it: start `codex` here, trust the folder, and open /hooks."
_PROMPT_EVENTS = dict.fromkeys(("SessionStart", "UserPromptSubmit", "SubagentStart"), "")
_CONTEXT_TOKENS = 10_000  # With its default, Codex cuts the middle out of a long block.


def folder_for(user: bool) -> Path:
    return codex_home() if user else Path.cwd() / ".codex"


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    from selfmodel_client.integrations import codex_config  # The hook loads this module, and has no use for tomlkit.

    if wanted and find_spec("mcp") is None:
        raise ValueError("Codex needs the MCP server: pip install './client[mcp]'. Nothing was changed.")

    def change(settings: SettingsEditor) -> None:
        settings.set_hooks(_PROMPT_EVENTS, "codex", wanted=wanted, additionalContextLimit=_CONTEXT_TOKENS)
        settings.set_hooks({"Stop": ""}, "codex", wanted=wanted)
        settings.set_hooks({"PostToolUse": ""}, "codex", wanted=False)  # Every command would wait for it.

    folder = folder_for(for_user)
    return [
        edits.own_file(folder / "skills/selfmodel/SKILL.md", edits.template("mcp_skill.md"), wanted=wanted),
        edits.json_file(folder / "hooks.json", change),
        codex_config.with_server(folder / "config.toml", wanted=wanted),
    ]


def obstacle(*, for_user: bool) -> str:
    from selfmodel_client.integrations import codex_config
    from selfmodel_client.inventory.probes.agent_lists import NoAnswer, ask_codex

    for path in (folder_for(user) / "config.toml" for user in (True, False)):
        if codex_config.turns_server_off(path):
            return f"{path} turns the selfmodel MCP server off, and the model records through it."
    if not shutil.which("codex"):
        return "codex is not on PATH, so there is no telling whether it trusts the hooks."
    try:
        hooks = ask_codex("hooks", Path.cwd())
    except NoAnswer as reason:
        return f"There is no telling whether the hooks are trusted: {reason}."
    ours = [hook for hook in hooks if "selfmodel" in str(hook.get("command"))]
    is_trusted = ours and all(
        hook.get("enabled") and hook.get("trustStatus") in ("trusted", "managed") for hook in ours
    )
    return "" if is_trusted else CONSENT


def command_of(event: dict[str, Any]) -> Command | None:
    """Codex's event has no exit status, so the command's status is None."""
    line = lookup(event, "tool_input", "command")
    if event.get("tool_name") != "Bash" or not isinstance(line, str):
        return None
    return Command(event.get("tool_use_id") or "", line, None, str(event.get("tool_response") or ""))
