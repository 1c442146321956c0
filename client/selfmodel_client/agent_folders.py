"""Where each agent program keeps its settings and workspace."""

import os
from pathlib import Path


def claude_home() -> Path:
    return _path("CLAUDE_CONFIG_DIR", "~/.claude")


def codex_home() -> Path:
    return _path("CODEX_HOME", "~/.codex")


def gemini_home() -> Path:
    return _path("GEMINI_CLI_HOME", "~") / ".gemini"


def openclaw_home() -> Path:
    return _path("OPENCLAW_STATE_DIR", _path("OPENCLAW_HOME", "~") / ".openclaw")


def openclaw_settings() -> Path:
    return _path("OPENCLAW_CONFIG_PATH", openclaw_home() / "openclaw.json")


def openclaw_default_workspace() -> Path:
    return _path("OPENCLAW_WORKSPACE_DIR", openclaw_home() / "workspace")


def root_of(folder: Path) -> Path | None:
    """Return the top of the folder's checkout, if it is in one."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def up_to_repository_root(start: Path) -> list[Path]:
    """Return the folder and its parents up to the repository's root. Outside a repository, return the folder alone."""
    folders = [start, *start.parents]
    return folders[: folders.index(root_of(start) or start) + 1]


def _path(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
