"""Looking at this host: its skills, nodes and binaries."""

from __future__ import annotations

import os
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from selfmodel_client.capabilities import Item, Sections
from selfmodel_client.inventory.probes import agent_lists, binaries, skill_folders, skill_survey, skills
from selfmodel_client.inventory.probes.agent_lists import LISTERS, NoAnswer, SkillList
from selfmodel_client.settings import Settings, digest
from selfmodel_client.shared.text import shorten
from selfmodel_client.transport.connection import Connection

if TYPE_CHECKING:
    from selfmodel_client.inventory.last_survey import LastSurvey


class AskAgent(Enum):
    """When a survey asks agent programs for their lists, which take seconds to come."""

    NEVER = auto()  # A prompt is waiting.
    IF_DUE = auto()  # A recent answer is reused.
    ALWAYS = auto()


def probe(
    connection: Connection,
    place: tuple[Path, str],
    skill_dirs: list[str],
    watched: dict[str, list[str]],
    ask_agent: AskAgent,
) -> tuple[LastSurvey, list[str]]:
    """Return the survey, and the clashes among its skills' names."""
    settings, (folder, program) = connection.settings, place
    found = skill_folders.find(folder, skill_dirs, program)
    # Take the fingerprint before reading the skills, so that an edit in between shows next time.
    stamp = skill_folders.fingerprint(found, skill_folders.settings_files(folder, program))
    has_nodes = bool(shutil.which("openclaw"))
    lister = program or ("openclaw" if has_nodes else "")
    skill_list = SkillList(settings, lister, folder, stamp) if lister in LISTERS else None
    questions = {"skills": skill_list.ask} if skill_list and (skill_list.is_due or ask_agent is AskAgent.ALWAYS) else {}
    if has_nodes and (agent_lists.nodes_are_due(settings) or ask_agent is AskAgent.ALWAYS):
        questions["nodes"] = lambda: agent_lists.list_nodes(settings, folder)

    with ThreadPoolExecutor() as pool:
        asked = {} if ask_agent is AskAgent.NEVER else {name: pool.submit(ask) for name, ask in questions.items()}
        installed = [skills.read_skill(each, program) for each in found]
        required = skills.required_binaries(installed)
        paths = binaries.locate_all(
            [*binaries.DEFAULTS, *watched["added"], *required, *watched["asked"], *watched["shared"]]
        )
        programs = binaries.probe(paths, trusted=watched["added"])
    answers: dict[str, list[Item]] = {} if has_nodes else {"nodes": []}
    for section, answer in asked.items():
        try:
            answers[section] = answer.result()
        except NoAnswer as reason:
            connection.warn(f"The list of {section} may be incomplete: {reason}")

    listed = answers.get("skills", skill_list.remembered if skill_list else None)
    seen = skill_survey.survey_skills(installed, listed, programs, program, folder)
    if seen.undecided and ask_agent is AskAgent.ALWAYS:
        names = shorten(", ".join(seen.undecided), 300)
        connection.warn(f"Cannot tell about skills that depend on an agent program's settings: {names}")
    sections: Sections = answers | {"skills": seen.items, "binaries": programs}
    incomplete = {"skills": seen.is_partial, "nodes": "nodes" in asked.keys() - answers}
    survey: LastSurvey = {
        "at": time.time(),
        "session": settings.session,
        "folder": str(folder),
        "program": program,
        "workspace": _workspace(settings, folder, program),
        "skill_dirs": skill_dirs,
        "skills_stamp": stamp,
        "sections": sections,
        "paths": paths,
        "looked_for": binaries.conclusive_names(paths, program),
        "partial": [section for section, is_so in incomplete.items() if is_so],
        "aliases": seen.aliases,
        "tools_named_in": [program, str(folder)],
        "hurried": bool(questions) and not asked,
        "gaps": [],
        "owed": False,
        "rejected": False,
    }
    return survey, seen.clashes


def _workspace(settings: Settings, folder: Path, program: str) -> str:
    """Return an id of the place surveyed. Two surveys with the same id differ only if something really changed."""
    # Codex adds a new folder to PATH each time it starts, so that folder is left out.
    path = [each for each in os.get_exec_path() if "arg0" not in Path(each).parts]
    return digest(socket.gethostname(), str(settings.directory), str(folder), program, *path)
