"""Naming the project that a folder belongs to, and reading its `.selfmodel.toml`.

The hook does this before every prompt, so it reads git's files and starts no process.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from selfmodel_client.agent_folders import root_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SETTINGS_FILE = ".selfmodel.toml"
SHELL = "shell"  # Misused commands belong to this domain, whatever the file says of the others.
_REMOTE = r'(?m)^\s*\[remote "(.+)"\][^\[]*?^\s*url\s*=\s*"?(.*?)"?\s*$'


def project_of(folder: Path) -> str:
    """Return the name in the settings file, else the remote's OWNER/NAME, else the repository's folder, else ""."""
    with suppress(OSError, ValueError):  # `selfmodel doctor` explains a file that cannot be read.
        if (path := settings_file(folder)) and (name := read_settings(path).get("project")):
            return str(name)
    if (root := root_of(folder)) is None:
        return ""
    git = _git_folder(root)
    return _remote_name(git) or (git.parent.name if git.name.startswith(".") else git.name.removesuffix(".git"))


def name_of_remote(url: str) -> str:
    """Return OWNER/NAME, or "" for a remote that is a folder."""
    path = re.match(r"(?!file:)(?:\w[\w+.-]*://[^/]+/|[^/\\]{2,}:(?!//))([^?#]+)", url)
    parts = [part for part in path[1].split("/") if part not in ("", "_git")] if path else []
    return "/".join(parts[-2:]).removesuffix(".git")


def settings_file(folder: Path) -> Path | None:
    return next((path for each in (folder, *folder.parents) if os.path.lexists(path := each / SETTINGS_FILE)), None)


def read_settings(path: Path) -> dict[str, Any]:
    """Return the file's `project` and its `outcomes`, the command patterns of each domain, where it has them."""
    import tomllib

    from selfmodel_client.text import DOMAIN_LENGTH, checked_name, read_text

    try:
        settings = {name.lower(): value for name, value in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}.") from None
    rules = settings.get("outcomes", {} if settings.keys() <= {"project"} else None)
    if not isinstance(rules, dict):
        raise ValueError(f'{path} needs an [outcomes] table, with lines such as tests = ["pytest*"].')
    if "project" in settings:
        if not isinstance(settings["project"], str):
            raise ValueError(f'In {path}, the project must be a name, such as project = "shop".')
        settings["project"] = checked_name(settings["project"], f"project in {path}")
    for domain, patterns in rules.items():
        rules[domain] = patterns = [patterns] if isinstance(patterns, str) else patterns
        if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
            raise ValueError(f'In {path}, “{domain}” must be a list of patterns, such as ["pytest*"].')
    if "outcomes" in settings:
        settings["outcomes"] = {checked_name(name, "domain", DOMAIN_LENGTH): each for name, each in rules.items()}
    return settings


def rules_of(folder: Path) -> dict[str, list[str]] | None:
    """Return the project's own command patterns, or None if the well-known commands apply."""
    return read_settings(path).get("outcomes") if (path := settings_file(folder)) else None


def _git_folder(root: Path) -> Path:
    """Return the folder that all worktrees of the repository share."""
    git = root / ".git"
    with suppress(OSError, ValueError):
        if git.is_file():
            git = root / git.read_text("utf-8").removeprefix("gitdir:").strip()
            git /= (git / "commondir").read_text("utf-8").strip()
    return Path(os.path.normpath(git))


def _remote_name(git: Path) -> str:
    try:
        remotes = dict(re.findall(_REMOTE, (git / "config").read_text("utf-8", "replace")))
    except OSError:
        return ""
    return name_of_remote(remotes.get("origin") or next(iter(remotes.values()), ""))
