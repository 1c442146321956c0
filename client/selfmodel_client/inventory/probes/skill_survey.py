"""Deciding which skills the asking program would load: by the program's own list, or else by its folders' rules."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from selfmodel_client.capabilities import Item, distinct, make_item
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


@dataclass
class SkillSurvey:
    items: list[Item] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)  # This maps a skill's other name, folded, to its listed name.
    clashes: list[str] = field(default_factory=list)


def from_folders(skills: Sequence[Skill], binaries: Iterable[Item], program: str) -> SkillSurvey:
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


def from_list(listed: Sequence[Item], skills: Sequence[Skill], binaries: Iterable[Item], program: str) -> SkillSurvey:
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
    others = from_folders([_left_out(skill, taken, program) for skill in rest], binaries, program)
    clashes = [
        f"{each.name} ({each.found.place} is not loaded)"
        for each in rest
        if not each.problem and fold(each.name) in taken
    ]
    return SkillSurvey(distinct([*listed, *others.items]), others.aliases | aliases, clashes)


def as_claude_code_sees_them(skills: Iterable[Skill], settings_files: Iterable[Path]) -> list[Skill]:
    """Apply Claude Code's `skillOverrides`, and leave out the skills whose availability cannot be known."""
    overrides: dict[str, object] = {}
    for path in settings_files:
        with suppress(OSError, ValueError, LookupError, TypeError):
            overrides |= json.loads(read_text(path))["skillOverrides"]
    turned_off = {name for name, state in overrides.items() if state in ("off", "user-invocable-only")}
    return [
        replace(skill, problem=skill.problem or TURNED_OFF) if skill.name in turned_off else skill
        for skill in skills
        if not (skill.name in _BUILT_INTO_CLAUDE_CODE if skill.problem else skill.conditional)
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
