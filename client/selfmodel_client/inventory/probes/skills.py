"""Reading a skill's file: its frontmatter, what the skill requires, and whether it can run here."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import yaml

from selfmodel_client.inventory.probes.skill_folders import ONE_LEVEL_ONLY, FoundSkill
from selfmodel_client.settings import PROGRAMS
from selfmodel_client.shared.text import fold, one_line
from selfmodel_client.text import read_text

DESCRIPTION_LENGTH = 1024
ONLY_FOR_PEOPLE = "only a person can call it: it is hidden from the model"
TURNED_OFF = "the agent's settings turn it off"
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Requirements:
    systems: list[str] = field(default_factory=list)
    always: bool = False
    all_binaries: list[str] = field(default_factory=list)
    any_binaries: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)  # Only OpenClaw can say whether these are set.

    def summary(self) -> str:
        listed = _listed(self.all_binaries, self.any_binaries, self.variables)
        return f"requires {listed}" if listed else ""

    def obstacle(self, working: Collection[str]) -> str:
        """Say why the skill cannot run here, or return "". `working` has the folded names of the binaries that run."""
        if self.systems and sys.platform not in map(fold, self.systems):
            return f"runs only on {', '.join(self.systems)}"
        # A folded name is not enough, since most file systems tell GIT from git.
        there = {
            name for name in (*self.all_binaries, *self.any_binaries) if fold(name) in working and shutil.which(name)
        }
        lacking = _listed(
            [name for name in self.all_binaries if name not in there],
            [] if there & {*self.any_binaries} else self.any_binaries,
            [name for name in self.variables if not os.environ.get(name)],
        )
        return f"needs {lacking}" if lacking and not self.always else ""


@dataclass(frozen=True)
class Skill:
    """A skill as the asking program would see it, judged from its files alone."""

    name: str
    found: FoundSkill
    alias: str = ""  # The folder and the frontmatter each give a name. The alias is the name that the program ignores.
    description: str = ""
    produces: str = ""
    problem: str = ""  # This says why the program would not load the skill.
    conditional: bool = False  # Such a skill loads only once the agent touches certain files.
    requires: Requirements = field(default_factory=Requirements)


def read_skill(found: FoundSkill, program: str) -> Skill:
    file, readers = found.file, {program} & found.root.readers or found.root.readers
    within_root = found.place.relative_to(found.root.path)
    own_name = ":".join(within_root.with_suffix("").parts) if found.root.commands else found.place.name
    if file is None:
        return Skill(own_name, found, problem=found.problem)
    try:
        if not file.is_file():
            return Skill(own_name, found, problem=f"{file.name} is not a file, or its link leads nowhere")
        fields, body = split_frontmatter(read_text(file))
    except OSError as error:
        return Skill(own_name, found, problem=f"{file.name} cannot be read: {error.strerror}")
    except ValueError:
        return Skill(own_name, found, problem=f"{file.name} is not text: save it as UTF-8")
    stated_name = _text(fields.get("name")) or own_name
    by_folder = program == "claude-code" or found.root.commands
    return Skill(
        name=own_name if by_folder else stated_name,
        found=found,
        alias=stated_name if by_folder else own_name,
        description=(_text(fields.get("description")) or _first_line_of_prose(body))[:DESCRIPTION_LENGTH],
        produces=_text(fields.get("produces")),
        problem=_why_not_read(found, program) or _why_not_offered(fields, readers),
        conditional=readers == {"claude-code"} and bool(fields.get("paths")),
        requires=_requirements(as_mapping(fields.get("metadata") if "openclaw" in readers else {})),
    )


def required_binaries(skills: Iterable[Skill]) -> list[str]:
    return [name for skill in skills for name in (*skill.requires.all_binaries, *skill.requires.any_binaries)]


def _why_not_read(found: FoundSkill, program: str) -> str:
    root = found.root
    if program and program not in root.readers:
        return f"{PROGRAMS[program]} does not read {root.path}"
    if root.commands:
        return ""
    if program in ONE_LEVEL_ONLY and found.place.parent != root.path and not root.named:
        return f"{PROGRAMS[program]} reads only the folders directly in {root.path}"
    return "" if (found.place / "SKILL.md").exists() else "its file must be named SKILL.md, in capitals"


def _why_not_offered(fields: dict[str, Any], readers: set[str]) -> str:
    if not _text(fields.get("description")) and readers != {"claude-code"}:
        return "SKILL.md has no description in a frontmatter between two --- lines"
    is_hidden = _text(fields.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1")
    return ONLY_FOR_PEOPLE if is_hidden and readers & {"claude-code", "openclaw"} else ""


def _requirements(metadata: dict[str, Any]) -> Requirements:
    rules = as_mapping(metadata.get("openclaw") or metadata.get("clawdbot"))
    requires = as_mapping(rules.get("requires"))
    return Requirements(
        systems=_names(rules.get("os")),
        always=_text(rules.get("always")).lower() == "true",
        all_binaries=_names(requires.get("bins")),
        any_binaries=_names(requires.get("anyBins")),
        variables=[name.partition("=")[0] for name in _names(requires.get("env"))],
        settings=_names(requires.get("config")),
    )


def _names(value: object) -> list[str]:
    """Return the names in a list, in a comma-separated string, or among a mapping's keys."""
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


def split_frontmatter(text: str) -> tuple[dict[str, Any], str]:
    """Return the frontmatter's fields and the body. The YAML is read as leniently as agents read it."""
    text = "\n".join(text.splitlines())
    match = _FRONTMATTER.match(text)
    if not match:
        return {}, text
    return as_mapping(match[1]) or _field_by_field(match[1]), text[match.end() :]


def as_mapping(value: object) -> dict[str, Any]:
    """Return the value as a mapping, even if it was written as a string of YAML or JSON. Anything else gives {}."""
    if isinstance(value, str):
        try:
            # The base loader leaves every scalar as text, so a date or a name like `no` stays what its author typed.
            value = yaml.load(value.expandtabs(2), Loader=yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _field_by_field(source: str) -> dict[str, Any]:
    """Read each field alone, so that an unquoted colon in one field does not hide the others."""
    return {match[1]: as_mapping(match[0]).get(match[1], match[2].strip()) for match in _FIELD.finditer(source)}
