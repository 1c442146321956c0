"""Where agents keep their skills. Nothing is parsed here, so it is cheap enough to run before every prompt."""

from __future__ import annotations

import os
from pathlib import Path

from selfmodel_client.settings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

MAX_DEPTH = 6


class Found:
    """A skill's folder: with its file, or with the reason that it has none to read."""

    def __init__(self, folder: Path, root: Path, file: Path | None = None, problem: str = "") -> None:
        self.folder = folder
        self.file = file
        self.problem = problem
        self.for_claude_code = root.parent.name == ".claude" or root.parent == claude_home()


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def openclaw_home() -> Path:
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw").expanduser()


def find(working_folder: Path, named: Sequence[str]) -> list[Found]:
    """In order of precedence."""
    visited: set[tuple[int, int]] = set()
    return [found for root in _roots(working_folder, named) for found in _walk(root, root, 0, visited)]


def stamp(skills: Sequence[Found]) -> str:
    """Differs whenever a skill is added, removed or edited."""
    return digest(*(f"{skill.folder}\0{skill.problem}\0{_edition(skill.file)}" for skill in skills))


def _edition(file: Path | None) -> str:
    try:
        status = file.stat() if file else None
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_mode}" if status else ""


def _roots(working_folder: Path, named: Sequence[str]) -> list[Path]:
    project = _up_to_repository_root(working_folder)
    return [
        *map(Path, named),
        working_folder / "skills",
        *(folder / ".agents/skills" for folder in project),
        claude_home() / "skills",
        *(folder / ".claude/skills" for folder in project),
        openclaw_home() / "workspace/skills",
        openclaw_home() / "workspace/.agents/skills",
        Path.home() / ".agents/skills",
        openclaw_home() / "skills",
        Path.home() / ".codex/skills",
    ]


def _up_to_repository_root(start: Path) -> list[Path]:
    folders = [start, *start.parents]
    return folders[: next((index for index, each in enumerate(folders) if os.path.lexists(each / ".git")), 0) + 1]


def _walk(folder: Path, root: Path, depth: int, visited: set[tuple[int, int]]) -> Iterator[Found]:
    try:
        status = folder.stat()
        if (status.st_dev, status.st_ino) in visited:
            return  # Links may lead in circles.
        visited.add((status.st_dev, status.st_ino))
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except NotADirectoryError:
        return
    except FileNotFoundError:
        if depth:
            yield Found(folder, root, problem="its link leads nowhere")
        return
    except OSError as error:
        yield Found(folder, root, problem=f"its folder cannot be read: {error.strerror}")
        return
    if file := next((entry.name for entry in entries if entry.name.lower() == "skill.md"), None):
        yield Found(folder, root, folder / file)
    elif depth < MAX_DEPTH:
        for entry in entries:
            skipped = entry.name.startswith(".") or entry.name == "node_modules"
            if not skipped and (entry.is_symlink() or entry.is_dir()):
                yield from _walk(folder / entry.name, root, depth + 1, visited)
