"""Our MCP server in Codex's config.toml.

tomlkit reads the file and writes our table, which is then added or cut out as text. Editing tomlkit's document instead
would drop the comments after a removed table, reorder a split `[[list]]`, and move dotted keys into the new table.
"""

import shlex
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from selfmodel_client.agent_folders import codex_home
from selfmodel_client.integrations.agents_file import read_or_empty
from selfmodel_client.integrations.edits import Edit, lookup
from selfmodel_client.settings import VARIABLES
from selfmodel_client.shell import client_command

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_PASSED_ON = [*VARIABLES, "CODEX_HOME", "SSL_CERT_FILE", *_PROXIES, *map(str.lower, _PROXIES)]
_HEADER = "[mcp_servers.selfmodel]"
# Codex goes ahead without an MCP server that takes over a second to start, as ours may.
_GRACE = "mcp_optional_startup_grace_ms"
_OUR_GRACE = f"{_GRACE} = 10000  # For the selfmodel server"


def with_server(path: Path, *, wanted: bool) -> Edit:
    """Add our server, or remove it if not `wanted`. A `selfmodel` server that the user wrote or changed stays."""
    before = after = read_or_empty(path)
    original, newline = _parse(path, before), "\r\n" if "\r\n" in before else "\n"
    command, *arguments = shlex.split(client_command())
    ours = {"command": command, "args": [*arguments, "mcp"], "env_vars": _PASSED_ON}
    present = lookup(original, "mcp_servers", "selfmodel")
    is_ours = lookup(present, "env_vars") == _PASSED_ON and present.keys() == ours.keys()
    if is_ours and not (wanted and present == ours):
        after, present = _without_our_table(after, newline), None
    if wanted and present is None:
        after += f"\n{_HEADER}\n{tomlkit.dumps(ours)}".replace("\n", newline)
    if not wanted or _user_has_set_grace():
        after = after.replace(_OUR_GRACE + newline, "")
    elif _GRACE not in original:
        after = _OUR_GRACE + newline + after
    try:
        is_intact = _users_part(_parse(path, after)) == _users_part(original)
    except ValueError:
        is_intact = False
    if not is_intact:
        raise ValueError(f"In {path}, give each of mcp_servers a [table] of its own. Nothing was changed.")
    return Edit(path, before, after)


def turns_server_off(path: Path) -> bool:
    return lookup(_parse(path, read_or_empty(path)), "mcp_servers", "selfmodel", "enabled") is False


def _without_our_table(text: str, newline: str) -> str:
    table = lookup(tomlkit.parse(text), "mcp_servers", "selfmodel")
    items = table.value.body
    while items[-1][0] is None:  # The comments and blank lines after the last key belong to what follows.
        items.pop()
    header = f"{_HEADER}{table.trivia.comment_ws}{table.trivia.comment}{table.trivia.trail}"
    above, found, below = text.partition(header + table.as_string())
    if found and (not below or above.endswith(newline * 2)):
        above = above.removesuffix(newline)  # The install put this line break before the table.
    return above + below


def _user_has_set_grace() -> bool:
    """A value in a project would overrule the user's own, and could cut off the user's slower servers."""
    path = codex_home() / "config.toml"
    text = read_or_empty(path)
    return _GRACE in _parse(path, text) and _OUR_GRACE not in text


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(f"{path} is not valid TOML: {error}. Nothing was changed.") from None


def _users_part(settings: dict[str, Any]) -> dict[str, Any]:
    servers = settings.get("mcp_servers", {})
    return settings | {
        _GRACE: None,
        "mcp_servers": servers | {"selfmodel": None} if isinstance(servers, dict) else servers,
    }
