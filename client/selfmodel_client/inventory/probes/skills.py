"""What each skill is, what it requires, and whether it can run here."""

import os
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from selfmodel_client.capabilities import Item, distinct, make_item
from selfmodel_client.inventory.probes import frontmatter
from selfmodel_client.inventory.probes.skill_folders import Found
from selfmodel_client.text import fold, one_line, read_text

DESCRIPTION_LENGTH = 1024


@dataclass(frozen=True)
class Requirements:
    systems: list[str] = field(default_factory=list)
    always: bool = False
    all_binaries: list[str] = field(default_factory=list)
    any_binaries: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)

    def summary(self) -> str:
        listed = _listed(self.all_binaries, self.any_binaries, self.variables)
        return f"requires {listed}" if listed else ""

    def obstacle(self, working: Collection[str]) -> str:
        """`working` holds the folded names of the binaries that can run."""
        if self.systems and sys.platform not in map(fold, self.systems):
            return f"runs only on {', '.join(self.systems)}"
        lacking = _listed(
            [name for name in self.all_binaries if fold(name) not in working],
            [] if any(fold(name) in working for name in self.any_binaries) else self.any_binaries,
            [name for name in self.variables if not os.environ.get(name)],
        )
        return f"needs {lacking}" if lacking and not self.always else ""


@dataclass(frozen=True)
class Skill:
    name: str
    folder: Path
    description: str = ""
    produces: str = ""
    problem: str = ""  # Why its agent would not load it.
    requires: Requirements = field(default_factory=Requirements)


def read_skill(found: Found) -> Skill:
    folder, file = found.folder, found.file
    if file is None:
        return Skill(folder.name, folder, problem=found.problem)
    try:
        if not file.is_file():
            return Skill(folder.name, folder, problem=f"{file.name} is not a file, or its link leads nowhere")
        fields, body = frontmatter.split(read_text(file))
    except OSError as error:
        return Skill(folder.name, folder, problem=f"{file.name} cannot be read: {error.strerror}")
    except ValueError:
        return Skill(folder.name, folder, problem=f"{file.name} is not text: save it as UTF-8")
    description = _text(fields.get("description"))
    return Skill(
        name=_text(fields.get("name")) or folder.name,
        folder=folder,
        description=(description or _first_line_of_prose(body))[:DESCRIPTION_LENGTH],
        produces=_text(fields.get("produces")),
        problem=_why_not_loaded(found, description),
        requires=_requirements(frontmatter.as_mapping(fields.get("metadata"))),
    )


def required_binaries(skills: Iterable[Skill]) -> list[str]:
    return [name for skill in skills for name in (*skill.requires.all_binaries, *skill.requires.any_binaries)]


def as_items(skills: Iterable[Skill], binaries: Iterable[Item]) -> list[Item]:
    working = {fold(binary["name"]) for binary in binaries if binary["available"]}
    # A skill that does not load hides no other of its name.
    return distinct(
        make_item(
            skill.name,
            problem=skill.problem or skill.requires.obstacle(working),
            description=skill.description,
            produces=skill.produces,
            detail=skill.requires.summary(),
            path=str(skill.folder),
        )
        for skill in sorted(skills, key=lambda skill: bool(skill.problem))
    )


def _why_not_loaded(found: Found, description: str) -> str:
    if not (found.folder / "SKILL.md").exists():
        return "its file must be named SKILL.md, in capitals"
    if not description and not found.for_claude_code:
        return "SKILL.md has no description in a frontmatter between two --- lines"
    return ""


def _requirements(metadata: dict[str, Any]) -> Requirements:
    rules = frontmatter.as_mapping(metadata.get("openclaw") or metadata.get("clawdbot"))
    requires = frontmatter.as_mapping(rules.get("requires"))
    return Requirements(
        systems=_names(rules.get("os")),
        always=_text(rules.get("always")).lower() == "true",
        all_binaries=_names(requires.get("bins")),
        any_binaries=_names(requires.get("anyBins")),
        variables=[name.partition("=")[0] for name in _names(requires.get("env"))],
    )


def _names(value: object) -> list[str]:
    """From a list, a comma-separated string, or a mapping's keys."""
    entries = value.split(",") if isinstance(value, str) else value if isinstance(value, list | dict) else []
    return [name for entry in entries if (name := _text(entry))]


def _text(value: object) -> str:
    if isinstance(value, list):  # YAML reads a text in brackets as a list.
        value = ", ".join(part for part in value if isinstance(part, str))
    return one_line(value) if isinstance(value, str) and value not in ("~", "null") else ""


def _first_line_of_prose(body: str) -> str:
    return next((line for line in map(one_line, body.splitlines()[:50]) if line and line[0] not in "#-"), "")


def _listed(all_binaries: list[str], any_binaries: list[str], variables: list[str]) -> str:
    choice = [f"one of {' or '.join(any_binaries)}"] if any_binaries else []
    return ", ".join([*all_binaries, *choice, *(f"${name}" for name in variables)])
