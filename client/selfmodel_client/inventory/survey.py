"""Surveying this host, telling the server, and keeping `capabilities.md` current."""

from __future__ import annotations

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from selfmodel_client.capabilities import (
    Changes,
    Sections,
    binaries_among,
    by_key,
    compare,
    distinct,
    make_item,
    need_key,
)
from selfmodel_client.gaps import gap_file, known_gaps
from selfmodel_client.gaps.known_gaps import KnownGap
from selfmodel_client.inventory import capabilities_file, last_survey, watchlist
from selfmodel_client.inventory.probes import binaries, nodes, skill_folders, skills
from selfmodel_client.storage import write_file
from selfmodel_client.text import checked_name
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, ReadOnly, Refused, ServerError

if TYPE_CHECKING:
    from selfmodel_client.inventory.last_survey import LastSurvey


@dataclass(frozen=True)
class Surveyed:
    survey: LastSurvey
    changes: Changes
    new_gaps: list[KnownGap]
    unread_sections: list[str]
    problem: ServerError | None


def run_survey(
    connection: Connection,
    folder: Path,
    *,
    tools: Sequence[str] | None = None,
    skill_dirs: Sequence[str] | None = None,
    added: Sequence[str] = (),
    asked: Sequence[str] = (),
) -> Surveyed:
    """Tools and skill folders that are not given stay as they last were."""
    settings = connection.settings
    last = last_survey.load(settings)
    named_dirs = _checked_folders(skill_dirs) if skill_dirs else last["skill_dirs"] if last else []
    watched = watchlist.remember(
        settings,
        added=[checked_name(name, "binary's name") for name in added],
        asked=[*asked, *binaries_among(gap_file.subjects(settings))],
    )
    survey = _probe(connection, folder, named_dirs, watched)
    unread = [] if "nodes" in survey["sections"] else ["nodes"]
    if tools is not None:
        survey["sections"]["tools"] = distinct(make_item(name) for name in tools)
    changes, problem = _publish(connection, survey, last)
    open_gaps = known_gaps.load(settings)
    survey["gaps"] = list(open_gaps)
    last_survey.save(settings, survey)
    new_gaps = [gap for key, gap in open_gaps.items() if last is None or key not in last["gaps"]]
    return Surveyed(survey, changes, new_gaps, unread, problem)


def survey_again(connection: Connection, *, folder: Path | None = None, asked: Sequence[str] = ()) -> Surveyed | None:
    """Survey as a step of another command. A failure is only a warning."""
    settings = connection.settings
    try:
        folder = last_survey.working_folder(settings, last_survey.load(settings), folder or Path.cwd())
        return run_survey(connection, folder, asked=asked)
    except OSError as error:
        connection.warn(f"Cannot survey: {error}")
        return None


def _checked_folders(names: Sequence[str]) -> list[str]:
    folders = [Path(name).expanduser().absolute() for name in names]
    if missing := next((folder for folder in folders if not folder.is_dir()), None):
        raise ValueError(f"There is no folder of skills at {missing}.")
    return list(map(str, folders))


def _probe(connection: Connection, folder: Path, skill_dirs: list[str], watched: dict[str, list[str]]) -> LastSurvey:
    found = skill_folders.find(folder, skill_dirs)
    stamp = skill_folders.stamp(found)  # Before reading, so that an edit in between shows next time.
    with ThreadPoolExecutor() as pool:
        listing_nodes = pool.submit(nodes.probe)
        installed = [skills.read_skill(each) for each in found]
        names = [*binaries.DEFAULTS, *watched["added"], *skills.required_binaries(installed), *watched["asked"]]
        paths = binaries.locate_all(names)
        programs = binaries.probe(paths, trusted=watched["added"])
    sections: Sections = {"skills": skills.as_items(installed, programs), "binaries": programs}
    try:
        sections["nodes"] = listing_nodes.result()
    except nodes.NodesUnknown as reason:
        connection.warn(f"Nodes stay as they last were: {reason}")
    return {
        "at": time.time(),
        "session": connection.settings.session,
        "folder": str(folder),
        "skill_dirs": skill_dirs,
        "skills_stamp": stamp,
        "sections": sections,
        "paths": paths,
        "gaps": [],
        "owed": False,
        "rejected": False,
    }


def _publish(connection: Connection, survey: LastSurvey, last: LastSurvey | None) -> tuple[Changes, ServerError | None]:
    """Send the survey and then the gaps, which the server weighs against it by their time."""
    settings = connection.settings
    before = last["sections"] if last else {}
    # Tools that were named while the server was unreachable have yet to reach it.
    report = (before if last and last["owed"] else {}) | survey["sections"]
    survey["sections"] = before | survey["sections"]
    changes, problem = compare(before, survey["sections"]), None
    try:
        changes = cast(Changes, connection.post("inventory/snapshots", {**settings.asker, **report}, expect="added"))
    except ServerError as error:
        problem = error
        survey["rejected"] = isinstance(error, ReadOnly | Refused)
        survey["owed"] = not survey["rejected"]
    first_seen = {
        need_key(name) for name, path in survey["paths"].items() if path and last and name not in last["paths"]
    }
    known_gaps.close(settings, _renewed(before, survey["sections"]) - first_seen if last else ())
    gap_file.queue_new_lines(connection, first_seen)
    text = None if problem else _catch_up(connection, survey)
    text = text or capabilities_file.render(settings, survey, known_gaps.load(settings).values())
    write_file(settings.directory / capabilities_file.FILE_NAME, text)
    return changes, problem


def _renewed(before: Sections, after: Sections) -> set[str]:
    """What has become available or been replaced, which closes its gap here as it will on the server."""
    old = {key: (item["available"], item.get("version"), item.get("path")) for key, item in by_key(before).items()}
    return {
        key
        for key, item in by_key(after).items()
        if item["available"] and old.get(key) != (True, item.get("version"), item.get("path"))
    }


def _catch_up(connection: Connection, survey: LastSurvey) -> str | None:
    """Fetch the server's tools and gaps for this host, and return its `capabilities.md`."""
    settings = connection.settings
    outbox.Flush(connection).run()
    try:
        inventory: dict[str, Any] = connection.get("inventory", settings.asker, expect="gaps")
        text = connection.get_text("inventory.md", settings.asker)
    except ServerError:
        return None
    if inventory["tools"]:
        survey["sections"]["tools"] = [
            make_item(tool["name"], problem="" if tool["available"] else tool.get("detail") or "unavailable")
            for tool in inventory["tools"]
        ]
    if not outbox.queued(settings):
        known_gaps.replace(settings, inventory["gaps"])
    return text
