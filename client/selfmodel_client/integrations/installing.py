"""The edits that connect an agent. All are worked out before any is made, so an error changes nothing."""

import difflib
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.integrations import agents_file, claude_settings
from selfmodel_client.integrations.agents_file import read_or_empty
from selfmodel_client.integrations.launcher import command_line
from selfmodel_client.inventory.probes.skill_folders import claude_home, openclaw_home
from selfmodel_client.masking import mask
from selfmodel_client.storage import write_file

_SIGNATURE = "<!-- Written by `selfmodel install`"


class Edit(NamedTuple):
    path: Path
    before: str
    after: str

    def apply(self) -> None:
        write_file(self.path, self.after)

    def diff(self) -> str:
        # Masked, because the lines around the change may be the user's own keys.
        before, after = mask(self.before).splitlines(), mask(self.after).splitlines()
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), n=1, lineterm=""))


def plan(target: str, *, for_user: bool) -> list[Edit]:
    if target == "claude-code":
        folder = claude_home() if for_user else Path.cwd() / ".claude"
        edits = [_skill(folder), _hooks(folder / "settings.json")]
    else:
        folder = openclaw_home() / "workspace" if for_user else Path.cwd()
        edits = [_skill(folder), _guide(folder / "AGENTS.md")]
    return [edit for edit in edits if edit.before != edit.after]


def _skill(folder: Path) -> Edit:
    path = folder / "skills" / "selfmodel" / "SKILL.md"
    before, ours = read_or_empty(path), _template("skill.md")
    is_theirs = before.strip() and _SIGNATURE not in before
    return Edit(path, before, before if is_theirs or before.splitlines() == ours.splitlines() else ours)


def _hooks(path: Path) -> Edit:
    before = read_or_empty(path)
    return Edit(path, before, claude_settings.with_hooks(path, before, f"{command_line()} hook"))


def _guide(path: Path) -> Edit:
    before = read_or_empty(path)
    return Edit(path, before, agents_file.with_section(path, before, agents_file.GUIDE, _template("guide.md")))


def _template(name: str) -> str:
    text = (files("selfmodel_client.integrations") / "texts" / name).read_text(encoding="utf-8")
    return text.replace("{selfmodel}", command_line())
