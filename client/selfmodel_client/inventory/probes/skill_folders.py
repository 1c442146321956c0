"""Finding the folders of skills. No skill is parsed here, so the search is cheap enough to run before every prompt."""

from __future__ import annotations

import os
from pathlib import Path

from selfmodel_client import agent_folders
from selfmodel_client.settings import PROGRAMS, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

MAX_DEPTH = 6
ONE_LEVEL_ONLY = {"claude-code", "gemini"}
_CLAUDE, _OPENCLAW, _CODEX, _GEMINI = {"claude-code"}, {"openclaw"}, {"codex"}, {"gemini"}
_SHARED = _OPENCLAW | _CODEX | _GEMINI


class SkillFolder:
    """A folder of skills, and the programs that read it."""

    def __init__(self, path: Path, readers: set[str], *, named: bool = False, commands: bool = False) -> None:
        self.path = path
        self.readers = readers
        self.named = named  # The user named this folder with --skills-dir, so every agent is taken to read it.
        self.commands = commands  # Each Markdown file in such a folder is a skill.


class FoundSkill:
    """Where a skill was found. It has either a file to read, or a `problem` that says why there is no file."""

    def __init__(self, place: Path, root: SkillFolder, file: Path | None = None, problem: str = "") -> None:
        self.place = place
        self.root = root
        self.file = file
        self.problem = problem


def find(working_folder: Path, named: Sequence[str], program: str) -> list[FoundSkill]:
    """Return the skills in order of precedence, with those in the program's own folders first."""
    visited: set[tuple[int, int]] = set()
    found: list[FoundSkill] = []
    for root in sorted(_roots(working_folder, named), key=lambda root: program not in root.readers):
        found += _commands(root) if root.commands else _walk(root.path, root, 0, visited, program)
    return found


def settings_files(working_folder: Path, program: str) -> list[Path]:
    """Return the settings files that can turn a skill on or off. A later file overrules an earlier file."""
    projects = agent_folders.up_to_repository_root(working_folder)[::-1]
    match program:
        case "claude-code":
            local = [
                folder / ".claude" / name for folder in projects for name in ("settings.json", "settings.local.json")
            ]
            return [agent_folders.claude_home() / "settings.json", *local]
        case "openclaw":
            return [agent_folders.openclaw_settings()]
        case "codex":
            return [agent_folders.codex_home() / "config.toml", *(folder / ".codex/config.toml" for folder in projects)]
        case "gemini":
            own = [agent_folders.gemini_home() / name for name in ("settings.json", "trustedFolders.json")]
            return [*own, working_folder / ".gemini/settings.json"]
    return [] if program else [file for each in PROGRAMS for file in settings_files(working_folder, each)]


def fingerprint(skills: Sequence[FoundSkill], settings: Sequence[Path]) -> str:
    """Return a digest that changes whenever a skill or a settings file is added, removed or edited."""
    return digest(
        *(f"{skill.place}\0{skill.problem}\0{file_signature(skill.file)}" for skill in skills),
        *map(file_signature, settings),
    )


def file_signature(file: Path | None) -> str:
    try:
        status = file.stat() if file else None
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_mode}" if status else ""


def _roots(working_folder: Path, named: Sequence[str]) -> list[SkillFolder]:
    projects = agent_folders.up_to_repository_root(working_folder)
    claude = [agent_folders.claude_home(), *(folder / ".claude" for folder in projects)]
    workspace = agent_folders.openclaw_default_workspace()
    return [
        *(SkillFolder(Path(name), set(PROGRAMS), named=True) for name in named),
        SkillFolder(working_folder / "skills", _OPENCLAW),
        SkillFolder(working_folder / ".agents/skills", _SHARED),
        *(SkillFolder(folder / ".agents/skills", _CODEX) for folder in projects[1:]),
        *(SkillFolder(folder / "skills", _CLAUDE) for folder in claude),
        *(SkillFolder(folder / "commands", _CLAUDE, commands=True) for folder in claude),
        *(SkillFolder(folder / ".codex/skills", _CODEX) for folder in projects),
        SkillFolder(working_folder / ".gemini/skills", _GEMINI),
        SkillFolder(workspace / "skills", _OPENCLAW),
        SkillFolder(workspace / ".agents/skills", _OPENCLAW),
        SkillFolder(Path.home() / ".agents/skills", _SHARED),
        SkillFolder(agent_folders.openclaw_home() / "skills", _OPENCLAW),
        SkillFolder(agent_folders.codex_home() / "skills", _CODEX),
        SkillFolder(agent_folders.gemini_home() / "skills", _GEMINI),
    ]


def _commands(root: SkillFolder) -> list[FoundSkill]:
    files = [Path(folder, name) for folder, _, names in os.walk(root.path) for name in names if name.endswith(".md")]
    return [FoundSkill(file, root, file) for file in sorted(files)]


def _walk(
    folder: Path, root: SkillFolder, depth: int, visited: set[tuple[int, int]], program: str
) -> Iterator[FoundSkill]:
    try:
        status = folder.stat()
        # A folder is visited once, since links may form a circle. But a program that looks only one level deep takes
        # each link for a skill of its own.
        is_own_name = depth == 1 and program in root.readers & ONE_LEVEL_ONLY
        if (status.st_dev, status.st_ino) in visited and not is_own_name:
            return
        visited.add((status.st_dev, status.st_ino))
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except NotADirectoryError:
        return
    except FileNotFoundError:
        if depth:
            yield FoundSkill(folder, root, problem="its link leads nowhere")
        return
    except OSError as error:
        yield FoundSkill(folder, root, problem=f"its folder cannot be read: {error.strerror}")
        return
    if file := next((entry.name for entry in entries if entry.name.lower() == "skill.md"), None):
        yield FoundSkill(folder, root, folder / file)
    elif depth < MAX_DEPTH:
        for entry in entries:
            skipped = entry.name.startswith(".") or entry.name == "node_modules"
            if not skipped and (entry.is_symlink() or entry.is_dir()):
                yield from _walk(folder / entry.name, root, depth + 1, visited, program)
