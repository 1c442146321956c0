"""Adding our hooks to Claude Code's settings.json, and leaving the rest as it is."""

import json
import re
from pathlib import Path
from typing import Any

from selfmodel_client.integrations.tool_failures import SHELL_TOOLS

HOOK_TIMEOUT = 30  # Room for a survey in which both a program and the server hang.
_MATCHERS = {"SessionStart": None, "UserPromptSubmit": None, "PostToolUseFailure": "|".join(SHELL_TOOLS)}
_OUR_HOOK = re.compile(r"""\bselfmodel(?:_client|\.exe)?['"]? hook\b""", re.IGNORECASE)
_AS_WE_WROTE_IT = re.compile(r"(?:'[^']+'|[^\s=]+)(?: -m selfmodel_client)? hook")


def with_hooks(path: Path, text: str, command: str) -> str:
    settings = _parse(path, text)
    hooks = _child(path, settings, "hooks", dict)
    for event, matcher in _MATCHERS.items():
        groups = _child(path, hooks, event, list)
        ours = [hook for hook in _hooks_in(groups) if _OUR_HOOK.search(str(hook.get("command")))]
        for hook in ours:
            if _AS_WE_WROTE_IT.fullmatch(hook["command"]):  # The client may have moved; a wrapped command is theirs.
                hook["command"] = command
        if not ours:
            hook = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT}
            groups.append({"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]})
    if settings == _parse(path, text):
        return text
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    written = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return written.replace("\n", "\r\n") if "\r\n" in text else written


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"{path} is not valid JSON at {place}: {error.msg}. Nothing was changed.") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} must hold a JSON object. Nothing was changed.")
    return settings


def _child(path: Path, parent: dict[str, Any], key: str, kind: type) -> Any:
    if parent.get(key) is None:
        parent[key] = kind()
    if not isinstance(parent[key], kind):
        raise ValueError(
            f"In {path}, “{key}” must be {'an object' if kind is dict else 'a list'}. Nothing was changed."
        )
    return parent[key]


def _hooks_in(groups: list[Any]) -> list[dict[str, Any]]:
    listed = [group["hooks"] for group in groups if isinstance(group, dict) and isinstance(group.get("hooks"), list)]
    return [hook for hooks in listed for hook in hooks if isinstance(hook, dict)]
