"""OpenClaw: a plugin that calls the hook, and a skill."""

import json
import shlex
from pathlib import Path
from typing import Any

from selfmodel_client.agent_folders import openclaw_default_workspace, openclaw_home, openclaw_settings
from selfmodel_client.checks.commands import Command
from selfmodel_client.integrations import agents_file, edits
from selfmodel_client.integrations.edits import Edit, SettingsEditor, listed, lookup
from selfmodel_client.shell import client_command

CONSENT = "A gateway that is running loads the plugin when it restarts: `openclaw gateway restart`."
_PLUGIN = "selfmodel"


def folder_for(user: bool) -> Path:
    """The plugin serves every workspace, so its folder is the same for both scopes."""
    return openclaw_home() / "selfmodel-plugin"


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    plugin = folder_for(for_user)

    def change(settings: SettingsEditor) -> None:
        settings.set_listed(("plugins", "load", "paths"), [str(plugin)] if wanted else [], str(plugin).__eq__)
        if settings.get("plugins", "allow") not in (None, [], [_PLUGIN]):  # Without a list, every plugin is allowed.
            settings.set_listed(("plugins", "allow"), [_PLUGIN] if wanted else [], _PLUGIN.__eq__)
        if wanted:
            settings.set_entry(("plugins", "entries", _PLUGIN), "enabled", True)
            settings.set_entry(("plugins", "entries", _PLUGIN, "hooks"), "allowConversationAccess", True)
        else:
            settings.set_entry(("plugins", "entries"), _PLUGIN, None)

    chosen = lookup(edits.read_json(openclaw_settings()), "agents", "defaults", "workspace")
    workspace = Path(chosen or openclaw_default_workspace()).expanduser() if for_user else Path.cwd()
    launcher = json.dumps(shlex.split(client_command()))
    return [
        edits.skill_file(openclaw_home() / "skills", wanted=wanted),
        # A skill in the workspace makes OpenClaw take its first run for done, and skip or delete BOOTSTRAP.md.
        edits.skill_file(workspace / "skills", wanted=False),
        *(
            edits.own_file(
                plugin / name, edits.template(f"openclaw/{name}").replace("LAUNCHER", launcher), wanted=wanted
            )
            for name in ("index.js", "package.json", "openclaw.plugin.json")
        ),
        edits.json_file(openclaw_settings(), change, strict=False),
        _without_old_sections(workspace / "AGENTS.md"),
    ]


def _without_old_sections(path: Path) -> Edit:
    """Remove our guide and its block from AGENTS.md, where the block would go stale beside the plugin's fresh block."""
    before = agents_file.read_or_empty(path)
    after = agents_file.without_section(before, agents_file.GUIDE)
    return Edit(path, before, before if after == before else agents_file.without_section(after, agents_file.BLOCK))


def obstacle(*, for_user: bool) -> str:
    path = openclaw_settings()
    settings = edits.read_json(path)
    if lookup(settings, "plugins", "enabled") is False or _PLUGIN in listed(settings, "plugins", "deny"):
        return f"plugins.enabled or plugins.deny in {path} turns the plugin off."
    if lookup(settings, "plugins", "entries", _PLUGIN, "hooks", "allowPromptInjection") is False:
        return f"Remove the plugin's allowPromptInjection from {path}."
    if lookup(settings, "agents", "defaults", "sandbox", "mode") not in (None, "off"):
        return f"{path} runs commands in a sandbox, where the model can only check and record if it has the client too."
    policy = {lookup(settings, "tools", "exec", name) for name in ("mode", "security")} - {None, "full"}
    if policy or lookup(settings, "tools", "exec", "ask") == "always":
        commands = ", ".join(edits.HARMLESS_COMMANDS)
        return f"tools.exec in {path} restricts commands: allow `{client_command()}` with {commands}."
    return ""


def command_of(event: dict[str, Any]) -> Command | None:
    return Command(event["tool_use_id"], event["command"], event.get("exit_code"), event.get("output") or "")
