"""Our MCP server in Codex's config.toml. Whole lines are added and removed, so that the rest stays as it is."""

import json
import re
import shlex
import tomllib
from pathlib import Path
from typing import Any

from selfmodel_client.integrations.agents_file import read_or_empty
from selfmodel_client.integrations.edits import Edit, lookup
from selfmodel_client.integrations.launcher import command_line
from selfmodel_client.settings import VARIABLES

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_PASSED_ON = [*VARIABLES, "CODEX_HOME", "SSL_CERT_FILE", *_PROXIES, *map(str.lower, _PROXIES)]
_HEADER = "[mcp_servers.selfmodel]"
_OUR_TABLE = re.compile(
    rf"(?:\r?\n)?^{re.escape(_HEADER)}\r?\n(?:(?:command|args|env_vars) = .*\n?){{3}}", re.MULTILINE
)
# Codex goes ahead without a server that takes over a second to start, as ours may.
_GRACE = "mcp_optional_startup_grace_ms"
_OUR_GRACE = f"{_GRACE} = 10000  # For the selfmodel server"


def with_server(path: Path, *, wanted: bool) -> Edit:
    """A `selfmodel` server that the user wrote or changed is theirs, and is left alone."""
    before = read_or_empty(path)
    original, newline = _parse(path, before), "\r\n" if "\r\n" in before else "\n"
    command, *arguments = shlex.split(command_line())
    ours = {"command": command, "args": [*arguments, "mcp"], "env_vars": _PASSED_ON}
    present = lookup(original, "mcp_servers", "selfmodel")
    is_ours = lookup(present, "env_vars") == _PASSED_ON and present.keys() == ours.keys()
    after = before
    if is_ours and not (wanted and present == ours):
        after, present = _OUR_TABLE.sub("", after), None
    if wanted and present is None:
        lines = [_HEADER, *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in ours.items())]
        after += newline.join(["", *lines, ""])
    if wanted and _GRACE not in original:
        after = _OUR_GRACE + newline + after
    elif not wanted:
        after = after.replace(_OUR_GRACE + newline, "")
    try:
        is_intact = _theirs(tomllib.loads(after)) == _theirs(original)
    except tomllib.TOMLDecodeError:
        is_intact = False
    if not is_intact:
        raise ValueError(f"In {path}, give each of mcp_servers a [table] of its own. Nothing was changed.")
    return Edit(path, before, after)


def turns_server_off(path: Path) -> bool:
    return lookup(_parse(path, read_or_empty(path)), "mcp_servers", "selfmodel", "enabled") is False


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}. Nothing was changed.") from None


def _theirs(settings: dict[str, Any]) -> dict[str, Any]:
    servers = settings.get("mcp_servers", {})
    return settings | {
        _GRACE: None,
        "mcp_servers": servers | {"selfmodel": None} if isinstance(servers, dict) else servers,
    }
