"""Deciding which skills the asking program would load: by the program's own list, or else by its folders' rules."""

import json
import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from selfmodel_client import agent_folders
from selfmodel_client.capabilities import Item, distinct, make_item
from selfmodel_client.inventory.probes.skill_folders import settings_files
from selfmodel_client.inventory.probes.skills import TURNED_OFF, Skill
from selfmodel_client.settings import PROGRAMS
from selfmodel_client.shared.text import fold
from selfmodel_client.text import read_text

# Claude Code cannot list its built-in skills. A skill of such a name that fails to load is no reason to answer no,
# because the built-in skill may still be there.
_BUILT_INTO_CLAUDE_CODE = {
    *("batch", "claude-api", "code-review", "dataviz", "debug", "deep-research", "doctor", "fewer-permission-prompts"),
    *("init", "keybindings-help", "loop", "plugin-authoring", "review", "run", "run-skill-generator", "schedule"),
    *("security-review", "simplify", "update-config", "verify", "workflow-authoring"),
}
# OpenClaw's settings can overrule a skill that they do not name, by a list of allowed skills or by including a file.
_OVERRULES_ANY = re.compile(r"""\bskills["']?\s*:\s*\[|\$include""")


@dataclass
class SkillSurvey:
    items: list[Item] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)  # This maps a skill's other name, folded, to its listed name.
    clashes: list[str] = field(default_factory=list)
    is_partial: bool = False
    undecided: list[str] = field(default_factory=list)  # These are left out, since settings may overrule their folders.


def survey_skills(
    skills: Sequence[Skill], listed: Sequence[Item] | None, binaries: Sequence[Item], program: str, folder: Path
) -> SkillSurvey:
    """Decide on each skill. `listed` is the program's own list, or OpenClaw's if no program is asking."""
    if program and listed is not None:
        return _from_list(listed, skills, binaries, program)
    skills = _with_claude_codes_settings(skills, program, folder)
    settings = {name: _skill_settings(name, folder) for name in ([program] if program else PROGRAMS)}
    of_openclaw = [] if listed is None else list(filter(_is_in_openclaws_home, skills))
    others = [skill for skill in skills if skill not in of_openclaw]
    undecided = [skill for skill in others if _may_be_overruled(skill, settings)]
    survey = _from_folders([skill for skill in others if skill not in undecided], binaries, program)
    if listed is not None:
        own = _from_list(listed, of_openclaw, binaries, "openclaw")
        survey.items = distinct(sorted([*own.items, *survey.items], key=lambda item: not item["available"]))
        survey.aliases |= own.aliases
        survey.clashes += own.clashes
        del settings["openclaw"]
    decided = {fold(item["name"]) for item in survey.items}
    survey.undecided = sorted({skill.name for skill in undecided if fold(skill.name) not in decided})
    # Every program has built-in skills in no folder that we know, so only its own list is complete.
    is_installed = any(text or shutil.which(name.removesuffix("-code")) for name, text in settings.items())
    survey.is_partial = bool(program or is_installed or survey.undecided)
    return survey


def _is_in_openclaws_home(skill: Skill) -> bool:
    homes = agent_folders.openclaw_home(), agent_folders.openclaw_default_workspace()
    return any(map(skill.found.place.is_relative_to, homes))


def _skill_settings(program: str, folder: Path) -> str:
    """Return the text of the program's settings files that speak of skills. Claude Code's are read exactly instead."""
    texts = []
    for path in settings_files(folder, program) if program != "claude-code" else ():
        with suppress(OSError, ValueError):
            texts.append(read_text(path))
    return "\n".join(text for text in texts if re.search(r"\bskills\b|\$include", text))


def _may_be_overruled(skill: Skill, settings: dict[str, str]) -> bool:
    """Say whether a program's settings may turn the skill off, or give it what it needs."""
    if skill.problem or skill.found.root.named:
        return False
    text = "\n".join(text for program, text in settings.items() if program in skill.found.root.readers)
    is_named = re.search(rf"(?<![\w-])(?:{re.escape(skill.name)}|{re.escape(skill.alias)})(?![\w-])", text)
    return bool(is_named or _OVERRULES_ANY.search(text) or (skill.requires.settings and not skill.requires.always))


def _from_folders(skills: Sequence[Skill], binaries: Iterable[Item], program: str) -> SkillSurvey:
    working = {fold(binary["name"]) for binary in binaries if binary["available"]}
    survey, holders = SkillSurvey(), dict[str, Skill]()
    # When skills share a name, a skill that loads wins, and then the skill whose folder has that name.
    for skill in sorted(skills, key=lambda skill: (bool(skill.problem), fold(skill.name) != _folder_name(skill))):
        holder = holders.setdefault(fold(skill.name), skill)
        if holder is skill:
            survey.aliases.setdefault(fold(skill.alias), skill.name)
        else:
            if not skill.problem and holder.found.place.resolve() != skill.found.place.resolve():
                survey.clashes.append(f"{skill.name} ({holder.found.place} and {skill.found.place})")
            skill = _shadowed(skill) if program else replace(skill, name=skill.alias)
            if holders.setdefault(fold(skill.name), skill) is not skill:
                continue
        survey.items.append(_as_item(skill, skill.problem or skill.requires.obstacle(working)))
    survey.items = distinct(survey.items)
    return survey


def _from_list(listed: Sequence[Item], skills: Sequence[Skill], binaries: Iterable[Item], program: str) -> SkillSurvey:
    """Take the program's list, and add the skills that it leaves out as unavailable, each with the reason."""
    by_path = {Path(item["path"]).resolve(): item for item in listed if "path" in item}
    without_path = {fold(item["name"]): item for item in listed if "path" not in item}
    aliases, rest = dict[str, str](), []
    for skill in skills:
        item = by_path.get(skill.found.place.resolve())
        if item is None and program in skill.found.root.readers:
            item = without_path.pop(fold(skill.name), None)
        if item:
            item.update(make_item(item["name"], produces=skill.produces, path=str(skill.found.place)) | item)
            aliases = {fold(skill.name): item["name"], fold(skill.alias): item["name"]} | aliases
        else:
            rest.append(skill)
    taken = {fold(item["name"]) for item in listed}
    others = _from_folders([_left_out(skill, taken, program) for skill in rest], binaries, program)
    clashes = [
        f"{each.name} ({each.found.place} is not loaded)"
        for each in rest
        if not each.problem and fold(each.name) in taken
    ]
    return SkillSurvey(distinct([*listed, *others.items]), others.aliases | aliases, clashes)


def _with_claude_codes_settings(skills: Sequence[Skill], program: str, folder: Path) -> list[Skill]:
    """Apply Claude Code's `skillOverrides`. If it is asking, leave out the skills that may or may not be there."""
    overrides: dict[str, object] = {}
    for path in settings_files(folder, "claude-code"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            overrides |= json.loads(read_text(path))["skillOverrides"]
    turned_off = {name for name, state in overrides.items() if state in ("off", "user-invocable-only")}
    is_asking = program == "claude-code"
    return [
        replace(skill, problem=skill.problem or TURNED_OFF)
        if skill.name in turned_off and (is_asking or skill.found.root.readers == {"claude-code"})
        else skill
        for skill in skills
        if not (is_asking and (skill.name in _BUILT_INTO_CLAUDE_CODE if skill.problem else skill.conditional))
    ]


def _left_out(skill: Skill, taken: Collection[str], program: str) -> Skill:
    if fold(skill.name) in taken:
        return _shadowed(skill)
    if skill.found.root.named:
        return skill
    return replace(skill, problem=skill.problem or f"{PROGRAMS[program]} does not load it")


def _shadowed(skill: Skill) -> Skill:
    return replace(skill, name=skill.alias, problem=skill.problem or f"another skill is named {skill.name}")


def _folder_name(skill: Skill) -> str:
    return fold(skill.found.place.name)


def _as_item(skill: Skill, problem: str) -> Item:
    return make_item(
        skill.name,
        problem=problem,
        description=skill.description,
        produces=skill.produces,
        detail=skill.requires.summary(),
        path=str(skill.found.place),
    )
