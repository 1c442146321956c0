"""Which sessions `learn` reads, and which project each belongs to."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.agent_folders import root_of
from selfmodel_client.outcomes.turns import Rules
from selfmodel_client.projects import name_of_remote, project_of, rules_of
from selfmodel_client.shared.text import fold

_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]|\.)worktrees[/\\].*")


class Place(NamedTuple):
    project: str
    root: str
    rules: Rules
    is_foreign: bool  # The transcript may have come from another host.


class Choice(NamedTuple):
    """What the user asked for. The default is every project."""

    project: str | None = None  # "" stands for the current folder, when that is in no repository.
    has_paths: bool = False  # Every session in them is wanted, and `project` is the name to give it.

    def wants(self, folder: str, remote: str) -> bool:
        if self.has_paths or self.project is None:
            return True
        is_same = fold(_project(folder, remote)) == fold(self.project)
        return is_same and bool(self.project or Path(folder).is_relative_to(Path.cwd()))

    def place(self, folder: str, remote: str) -> Place:
        return _place(self, folder, remote, Path.cwd())


@lru_cache(maxsize=256)  # Many sessions share a folder.
def _place(choice: Choice, folder: str, remote: str, current: Path) -> Place:
    root, is_foreign = Path(folder), choice.has_paths
    with suppress(OSError, ValueError):
        if root.is_absolute() and root.is_dir():
            root, is_foreign = root_of(root) or root, False
    project = choice.project if choice.has_paths and choice.project else _project(folder, remote)
    rules = rules_of(current if is_foreign else Path(folder))
    return Place(project, str(root) if folder else "", rules, is_foreign)


def _project(folder: str, remote: str) -> str:
    """A folder that is gone, or on another host, is known only by what the transcript says."""
    with suppress(OSError, ValueError):
        if Path(folder).is_absolute() and ((name := project_of(Path(folder))) or Path(folder).is_dir()):
            return name
    return name_of_remote(remote) or re.split(r"[/\\]", _WORKTREE.sub("", folder).rstrip("/\\"))[-1]
