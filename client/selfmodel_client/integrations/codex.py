"""Codex: hooks, a skill, and the MCP server, since a command in its sandbox cannot reach Selfmodel."""

import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from selfmodel_client.homes import codex_home
from selfmodel_client.integrations import edits
from selfmodel_client.integrations.agents_file import read_or_empty
from selfmodel_client.integrations.edits import Edit, Table, lookup
from selfmodel_client.integrations.launcher import command_line
from selfmodel_client.outcomes.turns import Command
from selfmodel_client.settings import VARIABLES

CONSENT = "Codex runs a hook only once you have reviewed it: start `codex` here, trust the folder, and open /hooks."
_PROMPT_EVENTS = dict.fromkeys(("SessionStart", "UserPromptSubmit", "SubagentStart"), "")
_CONTEXT_TOKENS = 10_000  # With its default, Codex cuts the middle out of a long block.
# Codex goes ahead without a server that takes over a second to start, as ours may. The odd value marks it as ours.
_GRACE, _GRACE_MS = "mcp_optional_startup_grace_ms", 9999
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_PASSED_ON = [*VARIABLES, "CODEX_HOME", "SSL_CERT_FILE", *_PROXIES, *map(str.lower, _PROXIES)]


def plan(*, for_user: bool, wanted: bool) -> list[Edit]:
    if wanted and find_spec("mcp") is None:
        raise ValueError("Codex needs the MCP server: pip install './client[mcp]'. Nothing was changed.")

    def change(settings: Table) -> None:
        settings.set_hooks(_PROMPT_EVENTS, "codex", wanted=wanted, additionalContextLimit=_CONTEXT_TOKENS)
        settings.set_hooks({"PostToolUse": "Bash", "Stop": ""}, "codex", wanted=wanted)

    folder = codex_home() if for_user else Path.cwd() / ".codex"
    return [
        edits.own_file(folder / "skills/selfmodel/SKILL.md", edits.template("mcp_skill.md"), wanted=wanted),
        edits.json_file(folder / "hooks.json", change),
        _mcp_server(folder / "config.toml", wanted),
    ]


def _mcp_server(path: Path, wanted: bool) -> Edit:
    import tomlkit

    before = read_or_empty(path)
    try:
        document = tomlkit.parse(before)
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(f"{path} is not valid TOML: {error}. Nothing was changed.") from None
    settings, original = Table(path, document), document.unwrap()
    if wanted:
        command, *arguments = shlex.split(command_line())
        passed_on = list(dict.fromkeys([*(settings.get("mcp_servers", "selfmodel", "env_vars") or ()), *_PASSED_ON]))
        for key, value in {"command": command, "args": [*arguments, "mcp"], "env_vars": passed_on}.items():
            settings.set_entry(("mcp_servers", "selfmodel"), key, value)
        document.setdefault(_GRACE, _GRACE_MS)
    else:
        if document.get(_GRACE) == _GRACE_MS:
            del document[_GRACE]
        settings.set_entry(("mcp_servers",), "selfmodel", None)
    after = tomlkit.dumps(document).rstrip()
    ending = before[len(before.rstrip()) :] if before else "\n"
    return Edit(path, before, before if document.unwrap() == original else after and after + ending)


def obstacle(*, for_user: bool) -> str:
    from selfmodel_client.inventory.probes.asking import NoAnswer, ask_codex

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
    """Codex gives no exit status."""
    line = lookup(event, "tool_input", "command")
    if event.get("tool_name") != "Bash" or not isinstance(line, str):
        return None
    return Command(event.get("tool_use_id") or "", line, None, str(event.get("tool_response") or ""))


def model_of(event: dict[str, Any]) -> str:
    return str(event.get("model") or "")
