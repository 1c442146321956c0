"""The skills that an agent program itself says it has."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from selfmodel_client.capabilities import Item, make_item
from selfmodel_client.inventory.probes import frontmatter
from selfmodel_client.inventory.probes.asking import NoAnswer, ask_codex, ask_gemini, ask_openclaw
from selfmodel_client.inventory.probes.skill_folders import edition
from selfmodel_client.inventory.probes.skills import DESCRIPTION_LENGTH, ONLY_FOR_PEOPLE, TURNED_OFF
from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import forget_old_states, read_state, write_state
from selfmodel_client.text import read_text

LIFETIME = 24 * 3600
_GEMINI_ENTRY = re.compile(
    r"^(.+?) \[(Enabled|Disabled)\].*\n +Description: ((?s:.*?))\n +Location: +(.+)", re.MULTILINE
)
_OPENCLAW_NEEDS = {"bins": "{}", "anyBins": "one of {}", "env": "the variables {}", "config": "the settings {}"}


class SkillList:
    """One program's answer for one folder, remembered until the skills or the program's settings change."""

    def __init__(self, settings: Settings, program: str, folder: Path, stamp: str) -> None:
        self._program, self._folder = program, folder
        self._path = settings.directory / "skill-lists" / f"{digest(program, str(folder))}.json"
        installed = digest(*sorted({edition(Path(each)) for each in os.get_exec_path()}))
        self._stamps = {"skills": stamp, "installed": installed}
        state = read_state(self._path)
        self.remembered: list[Item] | None = state["items"] if state.get("skills") == stamp else None
        # A skill may have gained or lost a binary that it needs.
        self.is_due = self.remembered is None or state["installed"] != installed or time.time() - state["at"] > LIFETIME

    def ask(self) -> list[Item]:
        try:
            items = LISTERS[self._program](self._folder)
        except (LookupError, TypeError, AttributeError):
            raise NoAnswer(f"{self._program} gave a list in an unknown form") from None
        write_state(self._path, {**self._stamps, "at": time.time(), "items": items})
        forget_old_states(self._path.parent)
        return items


def _item(name: str, description: str | None, problem: str, file: str = "") -> Item:
    path = str(Path(file).parent) if file else ""
    return make_item(name, problem=problem, description=(description or "")[:DESCRIPTION_LENGTH], path=path)


def _of_openclaw(folder: Path) -> list[Item]:
    listed = ask_openclaw("skills", "list", folder)
    return [_item(skill["name"], skill.get("description"), _openclaw_problem(skill)) for skill in listed]


def _openclaw_problem(skill: dict[str, Any]) -> str:
    if skill["eligible"] and skill.get("modelVisible", True):
        return ""
    if skill.get("disabled") or skill.get("blockedByAllowlist") or skill.get("blockedByAgentFilter"):
        return TURNED_OFF
    missing = skill.get("missing") or {}
    if missing.get("os"):
        return f"runs only on {', '.join(missing['os'])}"
    needs = [form.format(", ".join(missing[key])) for key, form in _OPENCLAW_NEEDS.items() if missing.get(key)]
    if skill["eligible"]:
        return ONLY_FOR_PEOPLE
    return f"needs {'; '.join(needs)}" if needs else "OpenClaw does not load it"


def _of_codex(folder: Path) -> list[Item]:
    listed = ask_codex("skills", folder)
    return [_item(skill["name"], skill.get("description"), _codex_problem(skill), skill["path"]) for skill in listed]


def _codex_problem(skill: dict[str, Any]) -> str:
    if not skill["enabled"]:
        return TURNED_OFF
    with suppress(OSError, ValueError):  # Its list does not say which skills it hides from the model.
        options = frontmatter.as_mapping(read_text(Path(skill["path"]).with_name("agents") / "openai.yaml"))
        if frontmatter.as_mapping(options.get("policy")).get("allow_implicit_invocation") == "false":
            return ONLY_FOR_PEOPLE
    return ""


def _of_gemini(folder: Path) -> list[Item]:
    output = ask_gemini(["skills", "list", "--all"], folder)
    entries = _GEMINI_ENTRY.findall(output)
    if not entries and "No skills" not in output:
        raise NoAnswer("gemini gave a list in an unknown form")
    return [_item(name, text, "" if state == "Enabled" else TURNED_OFF, file) for name, state, text, file in entries]


LISTERS = {"openclaw": _of_openclaw, "codex": _of_codex, "gemini": _of_gemini}
